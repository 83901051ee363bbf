import type { TurnOutcome } from '../../../machines/turn.ts'
import type { TurnListener, TurnResult } from '../../../src/runtime/ports/agents.ts'
import type { Move, Note } from './events.ts'

type On = { node: string; conversation: string; handle: number; task: string }

/** A simulated turn. It may do anything at any time, as a real one can through subagents that work side by side. */
export class Turn {
  isRunning = true
  readonly #ended = Promise.withResolvers<TurnResult>()
  readonly result = this.#ended.promise
  readonly #on: On
  readonly #listener: TurnListener
  readonly #note: Note
  readonly #nextName: (prefix: string) => string
  readonly #approvals = new Map<string, AbortController>()
  readonly #peerCalls: (() => void)[] = []
  readonly #storeSession: () => number
  #endChat: (() => void) | undefined
  #isHeld = false
  #hasBackgroundWork = false
  #answer = ''
  #isStopping = false

  constructor(
    on: On,
    listener: TurnListener,
    note: Note,
    nextName: (prefix: string) => string,
    storeSession: () => number,
  ) {
    this.#storeSession = storeSession
    this.#on = on
    this.#listener = listener
    this.#note = note
    this.#nextName = nextName
    listener.progress({ type: 'turn/start', turn: 1 })
  }

  stop() {
    if (!this.isRunning) return
    this.#isStopping = true
    this.#note({ type: 'stopAsked', ...this.#on })
  }

  end(kind: TurnOutcome['kind']) {
    if (!this.isRunning) return
    this.isRunning = false
    for (const request of this.#approvals.keys()) this.#withdraw(request)
    const answer = kind === 'completed' ? `${this.#answer}${this.#on.task} done` : this.#answer
    const id = kind === 'asked' ? this.#nextName(`${this.#on.task}-question`) : ''
    const request = { kind: 'question', id, questions: [{ id, question: 'Which?' }] } as const
    const failure = { code: 'MODEL_FAILED', message: 'the model failed' }
    this.#note({ type: 'turnEnded', ...this.#on, kind, answer })
    this.#ended.resolve(
      kind === 'asked'
        ? { kind, request, answer }
        : kind === 'failed'
          ? { kind, failure, answer }
          : { kind, answer },
    )
  }

  moves(): Move[] {
    const move = (verb: string, weight: number, make: () => unknown) => ({
      name: `${this.#on.task} ${verb}`,
      weight,
      make,
    })
    // A background job can make the agent call the model after the turn.
    const spends = move('spends tokens', this.isRunning ? 2 : 0.5, () => this.#spend())
    if (!this.isRunning) return [spends]
    // A turn that waits behind a person's has nothing running.
    const endChat = this.#endChat
    if (endChat) {
      const stops = move('stops', this.#isStopping ? 12 : 0.5, () => this.end('stopped'))
      return [spends, stops, move('gets past the chat', 8, endChat)]
    }
    const isWaiting = this.#isHeld || this.#approvals.size + this.#peerCalls.length > 0
    const moves = [
      move('completes', isWaiting ? 2 : 14, () => this.end('completed')),
      move('asks a question', isWaiting ? 1 : 5, () => this.end('asked')),
      move('fails', 1, () => this.end('failed')),
      move('stops', this.#isStopping ? 12 : 0.5, () => this.end('stopped')),
      move('writes', 4, () => this.#write()),
      move('starts its text again', 1, () => this.#restartText()),
      move('uses a tool', 1.5, () => this.#useTool()),
      move('asks for approval', 4, () => void this.#askApproval(this.#isQuiet)),
      move('asks for approval from code', 1.5, () => void this.#askApproval(false)),
      move('starts or ends a job', 1, () => this.#changeBackground()),
      spends,
      move('calls a peer', 3, () => void this.#callPeer()),
    ]
    if (this.#isQuiet) {
      moves.push(
        move('finishes a step', 3, () => this.#finishStep()),
        move('is about to run a command', 3, () => void this.#checkpoint(this.#nextNumber('call'))),
      )
    }
    if (this.#hasBackgroundWork && !isWaiting)
      moves.push(move('takes a step beside its job', 8, () => void this.#stepBesideJob()))
    if (!isWaiting) moves.push(move('waits behind the chat', 2, () => void this.#waitForChat()))
    const [request] = this.#approvals.keys()
    if (request) moves.push(move('withdraws its request', 3, () => this.#withdraw(request)))
    if (this.#peerCalls[0]) moves.push(move('hears from its peer', 14, () => this.#peerCalls.shift()!()))
    return moves
  }

  /** Nothing with side effects is under way. */
  get #isQuiet() {
    return !this.#isHeld && !this.#hasBackgroundWork && this.#approvals.size === 0
  }

  #nextNumber(kind: string) {
    return Number(this.#nextName(kind).slice(kind.length))
  }

  #spend() {
    const tokens = this.#nextNumber('tokens')
    this.#note({ type: 'tokensSpent', ...this.#on, tokens })
    this.#listener.spend({ inputTokens: 0, outputTokens: tokens, cacheReadTokens: 0, reasoningTokens: 0 })
  }

  #changeBackground() {
    this.#hasBackgroundWork = !this.#hasBackgroundWork
    void this.#listener.background(this.#hasBackgroundWork ? 'bash' : undefined)
  }

  #finishStep() {
    const length = this.#storeSession()
    this.#note({ type: 'stepStored', ...this.#on, length })
    this.#listener.finishStep(length)
    void this.#checkpoint()
  }

  async #checkpoint(callSeq?: number) {
    this.#isHeld = true
    this.#note({ type: 'checkpointReached', ...this.#on, callSeq })
    await this.#listener.checkpoint(callSeq)
    this.#isHeld = false
    this.#note({ type: 'checkpointPassed', ...this.#on, callSeq })
  }

  async #stepBesideJob() {
    this.#isHeld = true
    this.#note({ type: 'stepReached', ...this.#on })
    await this.#listener.giveWay()
    this.#isHeld = false
    this.#note({ type: 'stepPassed', ...this.#on })
  }

  async #waitForChat() {
    const chat = Promise.withResolvers<void>()
    const slot = this.#listener.waitForChat(chat.promise, this.#isQuiet)
    this.#isHeld = true
    this.#endChat = () => {
      this.#endChat = undefined
      chat.resolve()
    }
    this.#note({ type: 'chatReached', ...this.#on })
    await slot
    this.#isHeld = false
    this.#note({ type: 'chatPassed', ...this.#on })
  }

  #write() {
    const text = `${this.#nextName(`${this.#on.task}-text`)} `
    this.#answer += text
    this.#listener.text(text)
  }

  #restartText() {
    this.#answer = ''
    this.#listener.restartText()
  }

  #useTool() {
    const callId = this.#nextName(`${this.#on.task}-call`)
    this.#listener.progress({ type: 'tool/call', turn: 1, step: 1, callId, name: 'publish' })
    this.#listener.activity({ type: 'toolCalled', name: 'publish' })
    void this.#listener.publish({ artifactId: callId, name: callId, parts: [{ text: callId }] })
  }

  async #askApproval(isQuiet: boolean) {
    const callSeq = isQuiet ? this.#nextNumber('call') : undefined
    const request = this.#nextName(`${this.#on.task}-approval`)
    const withdrawal = new AbortController()
    this.#approvals.set(request, withdrawal)
    this.#note({ type: 'approvalAsked', ...this.#on, request })
    const { granted, isPostponed } = await this.#listener.approve(
      { kind: 'approval', id: request, toolName: 'bash' },
      { signal: withdrawal.signal, callSeq },
    )
    this.#approvals.delete(request)
    this.#note({ type: 'approvalDecided', ...this.#on, request, granted, isPostponed, callSeq })
  }

  #withdraw(request: string) {
    this.#note({ type: 'approvalWithdrawn', ...this.#on, request })
    this.#approvals.get(request)!.abort()
    this.#approvals.delete(request)
  }

  async #callPeer() {
    this.#note({ type: 'peerCalled', ...this.#on })
    await this.#listener.withoutSlot(
      () => new Promise<void>((resolve) => this.#peerCalls.push(resolve)),
      this.#isQuiet,
    )
    this.#note({ type: 'peerReturned', ...this.#on })
  }
}
