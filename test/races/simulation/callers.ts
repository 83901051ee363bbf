import { SendMessageRequest, type StreamResponse } from '@a2a-js/sdk'
import { Call } from '../../../src/doors/a2a/call.ts'
import { WIRE_STATES } from '../../../src/common/a2a-wire.ts'
import { conversationOf, type Move } from './events.ts'
import { isHubTask } from './hub.ts'
import type { Node } from './node.ts'
import type { WorldView } from './world-view.ts'

/** The caller of each conversation. `n` stands for a message with no context id, which starts a new conversation. */
const CALLER_OF: Record<string, string> = { a: 'alice', b: 'alice', c: 'bob', n: 'bob' }
const SEND_WEIGHTS = Object.entries({ a: 9, b: 3, c: 3, n: 1 })
const STATE_NAMES = new Map(Object.entries(WIRE_STATES).map(([name, state]) => [state, name]))

function callAbout(task: string, lastEventId?: number) {
  const identity = { door: 'a2a', authenticated: true, id: CALLER_OF[task[0]!]!, access: 'full' } as const
  return new Call({
    identity,
    version: '1.0',
    signal: new AbortController().signal,
    lastEventId: lastEventId?.toString(),
  })
}

/** Simulated A2A clients, which call the real door's `Tasks` without HTTP, and an operator. */
export class Callers {
  readonly #world: WorldView
  readonly #sent = new Map<string, SendMessageRequest>()
  /** For each message without a task id that may be an answer: the task that it refers to, or `any`. */
  readonly #mayAnswer = new Map<string, string>()
  /** For each task, how far its latest stream got. */
  readonly #lastEventIds = new Map<string, number>()

  constructor(world: WorldView) {
    this.#world = world
  }

  moves(node: Node): Move[] {
    const { openTasks, lastEnded } = this.#world
    const eagerness = openTasks.size === 0 ? 3 : 1 / openTasks.size
    // With several slots, callers contend only once several conversations have work.
    const isContested =
      this.#world.settings.maxConcurrentTasks > 1 && openTasks.size > 0 && !this.#world.hasHub
    const moves: Move[] = SEND_WEIGHTS.map(([to, weight]) => ({
      name: `send to ${to}`,
      weight: (isContested && to !== 'a' ? 15 : weight) * eagerness * (this.#world.hasHub ? 0.3 : 1),
      make: () => this.#send(node, this.#world.nextName(to), { contextId: to === 'n' ? undefined : to }),
    }))
    for (const message of [...this.#sent.keys()].slice(-2)) {
      moves.push({ name: `repeat ${message}`, weight: 1.5, make: () => this.#deliver(node, message) })
    }
    for (const task of lastEnded ? [...openTasks.keys(), lastEnded] : openTasks.keys()) {
      moves.push({
        name: `cancel ${task}`,
        weight: 2.5,
        trouble: 'cancel',
        make: () => this.#cancel(node, task),
      })
      if (isHubTask(task)) continue
      const request = openTasks.get(task)?.request
      const weight = request ? 8 : 0.2
      moves.push(
        { name: `say yes to ${task}`, weight, make: () => this.#answer(node, task, 'yes', request) },
        { name: `say no to ${task}`, weight: weight / 2, make: () => this.#answer(node, task, 'no') },
        { name: `say maybe to ${task}`, weight: weight / 4, make: () => this.#answer(node, task, 'maybe') },
        { name: `subscribe to ${task}`, weight: 1.5, make: () => void this.#subscribe(node, task) },
      )
      if (task[0] !== 'n') {
        moves.push(
          {
            name: `stream a yes beside ${task}`,
            weight: weight / 3,
            make: () => this.#sayYes(node, task, 'any'),
          },
          {
            name: `refer to ${task} in a yes`,
            weight: weight / 3,
            make: () => this.#sayYes(node, task, task),
          },
        )
      }
      const from = this.#lastEventIds.get(task)
      if (from)
        moves.push({
          name: `resubscribe to ${task}`,
          weight: 2,
          make: () => void this.#subscribe(node, task, from),
        })
    }
    if (this.#world.keyOf.has('a')) {
      moves.push({ name: 'reset a', weight: 4, trouble: 'reset', make: () => this.#reset(node, 'a') })
      moves.push({ name: 'erase a', weight: 2, trouble: 'erase', make: () => this.#erase(node, 'a') })
    }
    return moves
  }

  #send(node: Node, messageId: string, fields: object, text = messageId) {
    const message = { messageId, role: 'ROLE_USER', parts: [{ text }], ...fields }
    this.#sent.set(
      messageId,
      SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } }),
    )
    this.#deliver(node, messageId)
  }

  #answer(node: Node, task: string, text: string, inputRequestId?: string) {
    const fields = { taskId: this.#idOf(task), metadata: { inputRequestId } }
    this.#send(node, this.#world.nextName(`${task}-${text}`), fields, text)
  }

  /** Sends a yes without a `taskId`, which opens a task of its own if no task is waiting for it. */
  #sayYes(node: Node, task: string, mayAnswer: string) {
    const contextId = conversationOf(task)
    const message = `${this.#world.nextName(contextId)}yes`
    const referenceTaskIds = mayAnswer === task ? [this.#idOf(task)] : []
    this.#mayAnswer.set(message, mayAnswer)
    this.#send(node, message, { contextId, referenceTaskIds }, 'yes')
  }

  #deliver(node: Node, message: string) {
    const task = message.split('-')[0]!
    const mayAnswer = this.#mayAnswer.get(message)
    node.note({ type: 'sent', message, task, node: node.name, mayAnswer })
    const sent = [this.#sent.get(message)!, callAbout(task)] as const
    const reply = mayAnswer === 'any' ? openingTask(node.a2a.sendAndStream(...sent)) : node.a2a.send(...sent)
    this.#await(node, message, reply, ({ id }) =>
      node.note({ type: 'acknowledged', message, task: this.#world.store.nameOf(id)! }),
    )
  }

  #cancel(node: Node, task: string) {
    const id = this.#idOf(task)
    node.note({ type: 'cancelSent', task })
    const reply: Promise<unknown> = isHubTask(task)
      ? node.runtime.cancel({ id, conversationKey: this.#world.keyOf.get(conversationOf(task))! }, 'cli')
      : node.a2a.cancel({ id, tenant: '', metadata: undefined }, callAbout(task))
    this.#await(node, `cancel ${task}`, reply, () => node.note({ type: 'cancelConfirmed', task }))
  }

  #reset(node: Node, conversation: string) {
    node.note({ type: 'resetSent', conversation })
    const reply = node.runtime.reset(
      this.#world.keyOf.get(conversation)!,
      { cwd: '/work', presetId: null },
      'cli',
    )
    this.#await(node, `reset ${conversation}`, reply, () => {})
  }

  #erase(node: Node, conversation: string) {
    node.note({ type: 'eraseSent', conversation })
    const reply = node.runtime.erase(this.#world.keyOf.get(conversation)!, { by: 'cli' })
    this.#await(node, `erase ${conversation}`, reply, () =>
      node.note({ type: 'eraseConfirmed', conversation }),
    )
  }

  async #subscribe(node: Node, task: string, lastEventId?: number) {
    const subscriber = this.#world.nextName('subscriber')
    const call = callAbout(task, lastEventId)
    const seen = { state: '', answer: '' }
    node.note({ type: 'subscribed', subscriber, task, lastEventId })
    try {
      for await (const event of node.a2a.subscribe({ id: this.#idOf(task), tenant: '' }, call)) {
        if (isSeparator(event)) continue
        fold(seen, event)
        this.#lastEventIds.set(task, call.eventId)
        node.note({ type: 'heard', subscriber, seq: call.eventId, ...seen })
      }
      node.note({ type: 'streamEnded', subscriber })
    } catch (error) {
      node.note({ type: 'streamEnded', subscriber, error: reasonOf(error) })
    }
  }

  #idOf(task: string) {
    return this.#world.store.taskIds.get(task)!
  }

  #await<Reply>(node: Node, message: string, reply: Promise<Reply>, onReply: (reply: Reply) => void) {
    reply.then(onReply, (error) => node.note({ type: 'refused', message, reason: reasonOf(error) }))
  }
}

async function openingTask(events: AsyncIterable<StreamResponse>) {
  for await (const { payload } of events) if (payload?.$case === 'task') return payload.value
  throw new Error('the stream had no task')
}

const reasonOf = (error: any): string => error.reason ?? `${error}`

/** The separator before a replacing chunk corresponds to no fact, and the next event overwrites it. */
const isSeparator = ({ payload }: StreamResponse) =>
  payload?.$case === 'artifactUpdate' && payload.value.artifact?.parts[0]?.content?.value === '\n\n'

/** Applies a stream's event to the task's state and answer, as a client would. */
function fold(seen: { state: string; answer: string }, { payload }: StreamResponse) {
  const { status, artifacts, artifact, append } = payload!.value as any
  if (status) seen.state = STATE_NAMES.get(status.state)!
  const answer = (artifacts ?? [artifact]).find((one: any) => one?.artifactId === 'answer')
  if (answer) seen.answer = (append ? seen.answer : '') + answer.parts[0].content.value
}
