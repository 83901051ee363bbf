/** A task's push notification configs. Each is a delivery in the journal, which the carrier works off. */
import { hash } from 'node:crypto'
import type * as Wire from '@a2a-js/sdk'
import type { Task } from '../../../machines/task.ts'
import { isTerminal } from '../../../machines/vocabulary.ts'
import type { Delivery } from '../../journal/journal.ts'
import { checkId } from '../../runtime/identity.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import type { Call } from '../call.ts'
import { Fault, invalid, storageFailed } from '../fault.ts'
import { findTask } from '../find-task.ts'
import type { DoorSettings } from '../settings.ts'
import { Guard } from './guard.ts'
import { progressOf, toWireConfig, type Target } from './target.ts'

type Config = Wire.TaskPushNotificationConfig

const HEADER_VALUE = /^[ -~]{0,8192}$/

export class Webhooks {
  readonly #runtime: Runtime
  readonly #guard: Guard
  readonly #limit: number

  constructor(runtime: Runtime, { push, limits }: DoorSettings) {
    this.#runtime = runtime
    this.#guard = new Guard(push.allowHosts)
    this.#limit = limits.maxWebhooksPerTask
  }

  /** Checks a config, for a task that exists or for one that is about to. */
  async prepare(
    config: Config,
    call: Call,
    task?: Task,
  ): Promise<Pick<Delivery, 'channel' | 'id' | 'target'>> {
    const { url, token, authentication: { scheme, credentials } = { scheme: '', credentials: '' } } = config
    this.#guard.check(url)
    // A config that comes again with each message replaces itself, instead of doubling its notifications.
    const id = config.id || hash('sha256', url).slice(0, 16)
    checkId("a webhook's id", id)
    if (![token, scheme, credentials].every((value) => HEADER_VALUE.test(value))) {
      throw invalid(
        "a webhook's token and authentication must be at most 8192 printable ASCII characters each",
      )
    }
    if (credentials && !scheme) throw invalid("a webhook's authentication.scheme is required")
    const afterSeq = task ? await this.#startOf(task, id) : 0
    const target: Target = { url, token, scheme, credentials, version: call.version, afterSeq }
    return { channel: 'push', id, target }
  }

  async create(config: Config, call: Call): Promise<Config> {
    const task = await findTask(this.#runtime, call.callerIn(config.tenant), config.taskId)
    const delivery = { ...(await this.prepare(config, call, task)), taskId: task.id, sentSeq: 0, done: false }
    await this.#runtime.courier.order(delivery).catch(storageFailed)
    return toWireConfig(delivery, config.tenant)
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
    await findTask(this.#runtime, call.callerIn(tenant), taskId)
    checkId("a webhook's id", id)
    await this.#runtime.courier.withdraw({ channel: 'push', taskId, id }).catch(storageFailed)
  }

  /** A replacement carries on where the old webhook was. One that comes too late still hears how the task ended. */
  async #startOf(task: Task, id: string): Promise<number> {
    const stored = await this.#stored(task)
    const replaced = stored.find((delivery) => delivery.id === id)
    if (replaced && !replaced.done) return progressOf(replaced)
    if (!replaced && stored.length >= this.#limit) throw invalid(`a task may have ${this.#limit} webhooks`)
    return isTerminal(task.state) ? task.seq - 1 : task.seq
  }

  async #configs(tenant: string, taskId: string, call: Call): Promise<Config[]> {
    const task = await findTask(this.#runtime, call.callerIn(tenant), taskId)
    return (await this.#stored(task)).map((delivery) => toWireConfig(delivery, tenant))
  }

  #stored(task: Task): Promise<Delivery[]> {
    return this.#runtime.journal.deliveries.ofTask('push', task.id).catch(storageFailed)
  }
}
