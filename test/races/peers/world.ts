import { textOf } from '../../../machines/vocabulary.ts'
import type { CallFate } from '../../../machines/peer-conversation.ts'
import { Secrets } from '../../../src/common/secrets.ts'
import { openPeers } from '../../../src/peers/open.ts'
import type { PeerReply } from '../../../src/runtime/ports/peers.ts'
import type { Happening, Move } from '../simulation/events.ts'
import type { Node } from '../simulation/node.ts'
import { World, type Setup } from '../simulation/world.ts'
import { Peer } from './peer.ts'

const TIMEOUT_MS = 12_000

/** One `ask_peer`, from the model's decision to call it until the session holds its result. */
interface Call {
  node: string
  task: string
  conversation: string
  sessionId: string
  fate: CallFate
  stop: AbortController
  text?: string
  reply?: PeerReply
  /** The agent got no outcome for this call and has sent and read nothing since, so it may send the same text again. */
  mayRepeat?: boolean
}

/** A node whose agents' calls to a peer go through the real peers code. With `hub`, they go over the hub. */
export class PeerWorld extends World {
  readonly peer = new Peer(this)
  readonly #isOverHub: boolean
  readonly #peers = new Map<string, ReturnType<typeof openPeers>>()
  readonly #calls: Call[] = []

  constructor(setup: Setup) {
    super({ ...setup, hub: false })
    this.#isOverHub = setup.hub ?? false
    const { note } = this
    const hear = (happening: Happening) => {
      note(happening)
      this.#hear(happening)
    }
    Object.assign(this, { note: hear })
  }

  get isCalling() {
    return this.#pending.some(({ reply }) => !reply)
  }

  get #pending() {
    return this.#calls.filter(({ fate }) => fate === 'pending')
  }

  override moves(): Move[] {
    const own = this.#pending.flatMap((call) => (call.text ? [] : this.#wordings(call)))
    return [...super.moves().flatMap((move) => this.#adapt(move)), ...own, ...this.peer.moves()]
  }

  override quiet() {
    if (!this.#peers.has(this.node.name)) this.#peers.set(this.node.name, this.#open(this.node))
    return super.quiet()
  }

  /**
   * Reweights the usual moves so that agents mostly call the peer. An agent reads a reply only once its
   * call has returned.
   */
  #adapt(move: Move): Move[] {
    const [task, verb] = move.name.split(/ (.*)/)
    const call = this.#pending.find((each) => each.task === task)
    if (verb === 'calls a peer') return [{ ...move, weight: call ? 3 : 150 }]
    if (verb === 'completes' && call) return []
    if (verb === 'hears from its peer') {
      return call?.reply ? [{ ...move, weight: 30, make: () => [this.#read(call), move.make()] }] : []
    }
    if (move.name === 'wait' && this.isCalling) return [{ ...move, weight: 25 }]
    if (move.name === 'crash' && this.#pending.length > 0) return [{ ...move, weight: 10 }]
    return [move]
  }

  #wordings(call: Call): Move[] {
    const earlier = this.#calls.filter((each) => each.mayRepeat && each.sessionId === call.sessionId)
    const name = `${call.task} tells its peer`
    const sayNew = () => {
      for (const each of earlier) each.mayRepeat = false
      this.#ask(call, this.nextName(`${call.conversation}-text`))
    }
    const repeats = earlier.map((each) => ({
      name: `${name} ${each.text} again`,
      weight: 150,
      make: () => {
        each.mayRepeat = false
        this.#ask(call, each.text!, each.fate === 'lost' ? 'a lost result' : 'a failure')
      },
    }))
    return [{ name: `${name} something new`, weight: 100, make: sayNew }, ...repeats]
  }

  #ask(call: Call, text: string, repeats?: 'a lost result' | 'a failure') {
    const { conversation, sessionId, task, stop } = call
    const fates = this.#calls.map(({ fate }) => fate)
    const request = {
      sessionId,
      peer: 'peer',
      text: (call.text = text),
      taskId: this.store.taskIds.get(task),
      call: this.#calls.indexOf(call),
      fateOf: (earlier?: number) => fates[earlier!] ?? 'seen',
    }
    this.note({ type: 'peer', what: 'asked', conversation, text, repeats })
    void this.#peers
      .get(call.node)!
      .port.ask(request, stop.signal)
      .catch(({ message }) => ({
        kind: 'failure' as const,
        parts: [{ text: message }],
        earlier: [],
        isUnsent: false,
      }))
      .then((reply) => (call.reply = reply))
  }

  #read(call: Call) {
    const { kind, earlier, isUnsent } = call.reply!
    const said = textOf(call.reply!)
    call.fate = 'seen'
    for (const each of this.#calls) if (each.sessionId === call.sessionId) each.mayRepeat = false
    call.mayRepeat = !isUnsent && said.includes('the very same message again') && this.#isLatest(call)
    const { conversation, text = '' } = call
    const shown = earlier.map((parts) => textOf({ parts }))
    this.note({ type: 'peer', what: 'returned', conversation, text, kind, said, earlier: shown, isUnsent })
  }

  #isLatest(call: Call) {
    return (
      this.#calls.findLast(({ conversation, text }) => text && conversation === call.conversation) === call
    )
  }

  #hear(happening: Happening) {
    if (happening.type === 'peerCalled') {
      const { node, task, conversation } = happening
      const sessionId = [...this.conversationOfSession].findLast(([, each]) => each === conversation)![0]
      this.#calls.push({ node, task, conversation, sessionId, fate: 'pending', stop: new AbortController() })
    }
    if (happening.type === 'stopAsked' || happening.type === 'turnEnded') {
      for (const call of this.#pending) if (call.task === happening.task) call.stop.abort()
    }
    if (happening.type === 'turnEnded')
      this.#lose(this.#pending.filter(({ task }) => task === happening.task))
    if (happening.type === 'node' && happening.change === 'unloading')
      void this.#peers.get(happening.node)?.close()
    if (happening.type === 'node' && /crashed|stopped/.test(happening.change)) this.#lose(this.#pending)
  }

  #lose(calls: Call[]) {
    for (const call of calls) Object.assign(call, { fate: 'lost', mayRepeat: call.text !== undefined })
  }

  #open(node: Node) {
    const address = this.#isOverHub
      ? { url: null, nodeId: '8' }
      : { url: 'http://peer.invalid', nodeId: null }
    const clock = this.time.clockOf(node.name)
    const ignore = () => {}
    return openPeers(node.runtime, {
      settings: {
        peers: [{ name: 'peer', token: null, timeoutMs: TIMEOUT_MS, ...address }],
        limits: { maxPeerHops: 4 },
      },
      hub: this.peer.relayOf(node),
      fetch: this.peer.fetchOf(node),
      clock: { ...clock, after: (ms, fire) => (node.isDead ? ignore : clock.after(ms, fire)) },
      secrets: new Secrets(),
      log: { debug: ignore, info: ignore, warn: ignore, error: ignore },
    })
  }
}
