import { Refusal } from '../../../machines/refusal.ts'
import type { Task } from '../../../machines/task.ts'
import type { Caller } from '../../../machines/vocabulary.ts'
import { conversationOf, type Move } from './events.ts'
import type { Node } from './node.ts'
import type { World } from './world.ts'

const caller = (id: string): Caller => ({ door: 'a2a', tenant: '', authenticated: true, id, access: 'full' })

/** `n` stands for a message with no context id, which starts a conversation of its own. */
const CALLER_OF: Record<string, Caller> = {
  a: caller('alice'),
  b: caller('alice'),
  c: caller('bob'),
  n: caller('bob'),
}
const SEND_WEIGHTS = Object.entries({ a: 9, b: 3, c: 3, n: 1 })

/** Those who send, repeat, answer, cancel and subscribe. */
export class Callers {
  readonly #world: World
  /** How to send each message again. */
  readonly #sent = new Map<string, (node: Node) => Promise<{ task: Task }>>()
  /** What a caller can know of each open task, had it just asked. */
  readonly #open = new Map<string, { request?: string }>()
  #lastEnded: string | undefined

  constructor(world: World) {
    this.#world = world
    world.listen((event) => {
      if (event.type !== 'stored' || !event.task) return
      const { fact, task } = event
      if (fact.type === 'taskAccepted' || fact.type === 'inputResolved') this.#open.set(task, {})
      if (fact.type === 'inputRequested') this.#open.set(task, { request: fact.request.id })
      if (fact.type === 'taskEnded' && this.#open.delete(task)) this.#lastEnded = task
    })
  }

  moves(node: Node): Move[] {
    const eagerness = this.#open.size === 0 ? 3 : 1 / this.#open.size
    const moves: Move[] = SEND_WEIGHTS.map(([to, weight]) => ({
      name: `send to ${to}`,
      weight: weight * eagerness,
      make: () => this.#send(node, to),
    }))
    for (const message of [...this.#sent.keys()].slice(-2)) {
      moves.push({ name: `repeat ${message}`, weight: 1.5, make: () => this.#deliver(node, message) })
    }
    for (const task of this.#lastEnded ? [...this.#open.keys(), this.#lastEnded] : this.#open.keys()) {
      const request = this.#open.get(task)?.request
      const weight = request ? 8 : 0.2
      moves.push(
        { name: `say yes to ${task}`, weight, make: () => this.#answer(node, task, 'yes', request) },
        { name: `say no to ${task}`, weight: weight / 2, make: () => this.#answer(node, task, 'no') },
        { name: `cancel ${task}`, weight: 2.5, trouble: 'cancel', make: () => this.#cancel(node, task) },
        { name: `subscribe to ${task}`, weight: 1, make: () => void this.#subscribe(node, task) },
      )
    }
    if (this.#world.keyOf.has('a')) {
      moves.push({ name: 'reset a', weight: 4, trouble: 'reset', make: () => this.#reset(node, 'a') })
    }
    return moves
  }

  #send(node: Node, to: string) {
    const task = this.#world.nextName(to)
    const message = { messageId: task, parts: [{ text: task }] }
    const contextId = to === 'n' ? undefined : to
    this.#sent.set(task, ({ runtime }) => runtime.submit({ caller: CALLER_OF[to]!, contextId, message }))
    this.#deliver(node, task)
  }

  #answer(node: Node, task: string, text: string, requestId?: string) {
    const message = { messageId: this.#world.nextName(`${task}-${text}`), parts: [{ text }] }
    const answer = { caller: CALLER_OF[task[0]!]!, task: this.#address(task), message, requestId }
    this.#sent.set(message.messageId, ({ runtime }) => runtime.answer(answer))
    this.#deliver(node, message.messageId)
  }

  #deliver(node: Node, message: string) {
    const task = message.split('-')[0]!
    node.note({ type: 'sent', message, task, conversation: conversationOf(task) })
    this.#await(node, message, this.#sent.get(message)!(node), (acceptance) =>
      node.note({ type: 'acknowledged', message, task: this.#world.store.nameOf(acceptance.task.id)! }),
    )
  }

  #cancel(node: Node, task: string) {
    node.note({ type: 'cancelSent', task })
    this.#await(node, `cancel ${task}`, node.runtime.cancel(this.#address(task)), () =>
      node.note({ type: 'cancelConfirmed', task }),
    )
  }

  #reset(node: Node, conversation: string) {
    node.note({ type: 'resetSent', conversation })
    const reply = node.runtime.reset(this.#world.keyOf.get(conversation)!, { cwd: '/work', presetId: null })
    this.#await(node, `reset ${conversation}`, reply, () => {})
  }

  async #subscribe(node: Node, name: string) {
    const subscriber = this.#world.nextName('subscriber')
    const task = (await this.#world.store.truth.tasks.get(this.#address(name).id))!
    node.note({ type: 'subscribed', subscriber, task: name, afterSeq: task.seq })
    try {
      for await (const { fact } of node.runtime.follow(task))
        node.note({ type: 'heard', subscriber, seq: fact.seq })
      node.note({ type: 'streamEnded', subscriber, interrupted: false })
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      node.note({ type: 'streamEnded', subscriber, interrupted: true })
    }
  }

  #address(task: string) {
    return {
      id: this.#world.store.taskIds.get(task)!,
      conversationKey: this.#world.keyOf.get(conversationOf(task))!,
    }
  }

  #await<Reply>(node: Node, message: string, reply: Promise<Reply>, onReply: (reply: Reply) => void) {
    reply.then(onReply, (error) =>
      node.note({ type: 'refused', message, reason: error instanceof Refusal ? error.reason : `${error}` }),
    )
  }
}
