/** A task's push notification configs. Each is stored as a delivery, which the runtime then sends. */
import { isDeepStrictEqual } from 'node:util'
import type * as Wire from '@a2a-js/sdk'
import type { Task } from '../../../../machines/task.ts'
import { isTerminal, type Caller } from '../../../../machines/vocabulary.ts'
import { KeyedQueue } from '../../../common/keyed-queue.ts'
import { weigh } from '../../../common/weigh.ts'
import { checkId } from '../../../runtime/identity.ts'
import type { Delivery, Node } from '../../../runtime/node.ts'
import type { DeliveryOrder } from '../../../runtime/admission/submission.ts'
import type { Call } from '../call.ts'
import { Fault, invalid, storageFailed } from '../fault.ts'
import { findTask } from '../find-task.ts'
import type { LinkTo } from '../links.ts'
import type { DoorSettings, LimitSettings } from '../settings.ts'
import { laneOf, webhookChannel } from './channel.ts'
import { fromWireConfig } from './config.ts'
import { Guard } from './guard.ts'
import { Poster } from './poster.ts'
import { sentSeqOf, toWireConfig, type WebhookTarget } from './target.ts'

type Config = Wire.TaskPushNotificationConfig
type Posting = Pick<Poster, 'post' | 'close'>

interface Sender {
  readonly call: Call
  readonly caller: Caller
}

export class Webhooks {
  readonly #node: Node
  readonly #limits: LimitSettings
  readonly #guard: Guard
  readonly #poster: Posting
  /** How many webhooks each caller is registering just now. */
  readonly #registering = new Map<string, number>()
  /** A task's registrations run one at a time, so that each counts the earlier ones against the limit. */
  readonly #registrations = new KeyedQueue()

  /** Construct it before the runtime starts. Webhooks are sent even if the door cannot open. */
  constructor(node: Node, { push, limits }: DoorSettings, linkTo: LinkTo, poster?: Posting) {
    this.#node = node
    this.#limits = limits
    this.#guard = new Guard(() => push.allowHosts)
    this.#poster = poster ?? new Poster(this.#guard)
    node.deliveries.serve('push', webhookChannel({ ...node.tasks, linkTo }, this.#poster))
  }

  close(): void {
    this.#poster.close()
  }

  /** Checks a config that came with a message, and passes it to `store`, which stores both in one transaction. */
  register<Result>(
    config: Config,
    sender: Sender,
    task: Task | undefined,
    store: (order: DeliveryOrder) => Promise<Result>,
  ): Promise<Result> {
    return this.#admit(config, sender, task, async (order, replaced) => {
      const result = await store(order)
      // Restart the running delivery, which would otherwise keep using the old address and credentials.
      if (replaced?.done === false && !hasSameAddress(replaced, order))
        await this.#order(replaced.taskId, order)
      return result
    })
  }

  async create(config: Config, call: Call): Promise<Config> {
    const task = await findTask(this.#node, call.callerIn(config.tenant), config.taskId)
    return toWireConfig(
      await this.#admit(config, { call, caller: task.caller }, task, (order) => this.#order(task.id, order)),
      config.tenant,
    )
  }

  async get({ tenant, taskId, id }: Wire.GetTaskPushNotificationConfigRequest, call: Call): Promise<Config> {
    const configs = await this.#configs(tenant, taskId, call)
    // v0.3 may leave the id out, and the SDK's translator then puts in the task's.
    const wantsAny = call.version === '0.3' && (id === '' || id === taskId)
    const config = configs.find((each) => each.id === id) ?? (wantsAny ? configs[0] : undefined)
    if (!config) throw new Fault('TASK_NOT_FOUND', 'the task has no push notification config with this id')
    return config
  }

  async list(
    { tenant, taskId, pageSize, pageToken }: Wire.ListTaskPushNotificationConfigsRequest,
    call: Call,
  ): Promise<Wire.ListTaskPushNotificationConfigsResponse> {
    if (!/^\d*$/.test(pageToken)) throw invalid('pageToken must be the nextPageToken of an earlier page')
    const configs = await this.#configs(tenant, taskId, call)
    const start = Number(pageToken)
    const end = pageSize > 0 ? start + pageSize : Infinity
    return { configs: configs.slice(start, end), nextPageToken: end < configs.length ? String(end) : '' }
  }

  async delete(
    { tenant, taskId, id }: Wire.DeleteTaskPushNotificationConfigRequest,
    call: Call,
  ): Promise<void> {
    const task = await findTask(this.#node, call.callerIn(tenant), taskId)
    checkId("a webhook's id", id)
    await this.#node.deliveries.withdraw({ channel: 'push', taskId: task.id, id }).catch(storageFailed)
  }

  /**
   * Calls `store` if the config is valid and within the limits. `task` is `undefined` if it is about to be
   * created.
   */
  #admit<Result>(
    config: Config,
    { call, caller: { id: callerId, agent } }: Sender,
    task: Task | undefined,
    store: (order: DeliveryOrder, replaced: Delivery | undefined) => Promise<Result>,
  ): Promise<Result> {
    const { id, ...address } = fromWireConfig(config, this.#guard)
    const attempt = async () => {
      const stored = task ? await this.#stored(task) : []
      const replaced = stored.find((delivery) => delivery.id === id)
      const target: WebhookTarget = {
        ...address,
        callerId,
        ...(agent && { agent }),
        version: call.version,
        afterSeq: startOf(task, replaced),
      }
      this.#assertRoom(target, stored, replaced)
      return this.#counting(callerId, () => store({ channel: 'push', id, target }, replaced))
    }
    return task ? this.#registrations.run(task.id, attempt) : attempt()
  }

  async #order(taskId: Task['id'], order: DeliveryOrder): Promise<Delivery> {
    const delivery = { ...order, taskId, sentSeq: 0, done: false }
    await this.#node.deliveries.order(delivery).catch(storageFailed)
    return delivery
  }

  #assertRoom(target: WebhookTarget, stored: readonly Delivery[], replaced: Delivery | undefined): void {
    const { maxWebhooksPerTask: perTask, maxWebhooksPerCaller: perCaller } = this.#limits
    if (!replaced && stored.length >= perTask) throw invalid(`a task may have ${perTask} webhooks`)
    // A replacement that is no larger than the old config needs no extra room.
    const isReplacement = replaced?.done === false
    if (isReplacement && weigh(target) <= weigh(replaced.target)) return
    const { deliveries } = this.#node
    const lane = laneOf(target.callerId)
    const registering = this.#registering.get(target.callerId) ?? 0
    if (!isReplacement && deliveries.countIn(lane) + registering >= perCaller)
      throw new Fault('LIMIT_REACHED', `a caller may have ${perCaller} webhooks with events still to be sent`)
    if (!deliveries.hasRoom(lane, { target }, registering + 1))
      throw new Fault(
        'LIMIT_REACHED',
        "the caller's webhooks with events still to be sent fill its share of the node's memory",
      )
  }

  async #counting<Result>(callerId: string, register: () => Promise<Result>): Promise<Result> {
    const count = (change: number) => {
      const total = (this.#registering.get(callerId) ?? 0) + change
      if (total > 0) this.#registering.set(callerId, total)
      else this.#registering.delete(callerId)
    }
    count(+1)
    try {
      return await register()
    } finally {
      count(-1)
    }
  }

  async #configs(tenant: string, taskId: string, call: Call): Promise<Config[]> {
    const task = await findTask(this.#node, call.callerIn(tenant), taskId)
    return (await this.#stored(task)).map((delivery) => toWireConfig(delivery, tenant))
  }

  #stored(task: Task): Promise<Delivery[]> {
    return this.#node.deliveries.ofTask('push', task.id)
  }
}

function hasSameAddress(one: DeliveryOrder, other: DeliveryOrder): boolean {
  return isDeepStrictEqual({ ...one.target, afterSeq: 0 }, { ...other.target, afterSeq: 0 })
}

/**
 * Where a webhook starts. A replacement continues from the old one. One added after the task ended still gets
 * the ending.
 */
function startOf(task: Task | undefined, replaced: Delivery | undefined): number {
  if (!task) return 0
  if (replaced && !replaced.done) return sentSeqOf(replaced)
  return isTerminal(task.state) ? task.seq - 1 : task.seq
}
