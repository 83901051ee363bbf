import { TaskPushNotificationConfig } from '@a2a-js/sdk'
import type { Call } from '../../../src/doors/a2a/call.ts'
import type { Poster } from '../../../src/doors/a2a/push/poster.ts'
import type { Webhooks } from '../../../src/doors/a2a/push/webhooks.ts'
import type { Move } from '../simulation/events.ts'
import type { Node } from '../simulation/node.ts'
import { World, type Setup } from '../simulation/world.ts'

/**
 * A receiver works after this many failures, since the next backoff would be longer than `settle` waits for a retry.
 */
const MAX_FAILURES = 4

/** Every task has a webhook, except one that began with a bare yes, which might have been an answer instead. */
export const hasWebhook = (message: string) => !message.endsWith('yes')

/** One node, on which tasks come with a webhook. A post can be late, fail, lose its reply, or be rejected. */
export class WorldWithWebhooks extends World {
  /** The call that sent each task, with which its caller can delete the webhook. */
  readonly #calls = new Map<string, Call>()
  readonly #failures = new Map<string, number>()
  #webhooks: Webhooks | undefined
  #rejectsNext = false

  constructor(setup: Setup) {
    super({ ...setup, hub: false })
  }

  override begin() {
    super.begin()
    this.#equip(this.node)
  }

  override moves(): Move[] {
    const moves = super
      .moves()
      .map((move) =>
        move.name === 'start' ? { ...move, make: () => (move.make(), this.#equip(this.node)) } : move,
      )
    moves.push({
      name: 'reject the next post',
      weight: 2,
      trouble: 'link',
      make: () => (this.#rejectsNext = true),
    })
    for (const task of this.node.isUp ? this.openTasks.keys().filter(hasWebhook) : []) {
      moves.push({ name: `withdraw ${task}`, weight: 3, trouble: 'cancel', make: () => this.#withdraw(task) })
    }
    return moves
  }

  #equip(node: Node) {
    this.#webhooks = node.openWebhooks({ post: (...post) => this.#post(node, ...post), close() {} })
    const send = node.a2a.send.bind(node.a2a)
    node.a2a.send = (request, call) => {
      const { messageId, taskId } = request.message!
      if (taskId || !hasWebhook(messageId)) return send(request, call)
      this.#calls.set(messageId, call)
      const hook = TaskPushNotificationConfig.fromJSON({
        id: 'hook',
        url: `https://hooks.invalid/${messageId}`,
      })
      return send(
        { ...request, configuration: { ...request.configuration!, taskPushNotificationConfig: hook } },
        call,
      )
    }
  }

  async #post(node: Node, ...[{ url }, { body }, signal]: Parameters<Poster['post']>) {
    const task = url.split('/').at(-1)!
    const failures = this.#failures.get(task) ?? 0
    const perform = () => {
      const isRejected = this.#rejectsNext
      this.#rejectsNext = false
      // An aborted post has lost its socket, so the receiver never gets it.
      if (!signal.aborted) node.note({ type: 'webhook', change: 'heard', task, body, isRejected })
      return isRejected ? 400 : 200
    }
    const fail = () => {
      this.#failures.set(task, failures + 1)
      node.note({ type: 'webhook', change: 'failed', task })
    }
    node.note({ type: 'webhook', change: 'posting', task })
    const post = { kind: 'invoke', subject: `post ${task}`, perform, fail, isRemote: true } as const
    const status = failures < MAX_FAILURES ? await node.call(post).catch(() => 503) : perform()
    return { isDelivered: status === 200, status, problem: `HTTP ${status}` }
  }

  #withdraw(task: string) {
    const { node } = this
    node.note({ type: 'webhook', change: 'withdrawing', task })
    const request = { tenant: '', taskId: this.store.taskIds.get(task)!, id: 'hook' }
    this.#webhooks!.delete(request, this.#calls.get(task)!).then(
      () => node.note({ type: 'webhook', change: 'withdrawn', task }),
      // If the deletion fails, the webhook may or may not be gone, and the checker allows both.
      () => {},
    )
  }
}
