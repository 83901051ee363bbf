/** Sending messages, and reading, following and cancelling tasks. */
import type * as Wire from '@a2a-js/sdk'
import { Refusal, taskNotFound } from '../../../machines/refusal.ts'
import type { Task } from '../../../machines/task.ts'
import { isTerminal, ownerOf } from '../../../machines/vocabulary.ts'
import { weigh } from '../../common/weigh.ts'
import type { Acceptance } from '../../runtime/admission/submission.ts'
import type { Node } from '../../runtime/node.ts'
import type { CardSections } from './agents.ts'
import type { Call } from './call.ts'
import { Fault, interrupted, invalid } from './fault.ts'
import { findTask } from './find-task.ts'
import type { Limits } from './limits.ts'
import type { LinkTo } from './links.ts'
import { Messages } from './messages.ts'
import type { Webhooks } from './push/webhooks.ts'
import { outlineOf, separatorBefore, snapshotEvent, toEvent } from './wire/event.ts'
import { toTaskQuery, toWirePage } from './wire/list.ts'
import { checkHistoryLength } from './wire/message.ts'
import { toWireTask, type ContentReader } from './wire/task.ts'

export type Events = AsyncGenerator<Wire.StreamResponse, void, undefined>

export class Tasks {
  readonly #node: Node
  readonly #messages: Messages
  readonly #linkTo: LinkTo

  constructor(node: Node, webhooks: Webhooks, limits: Limits, cards: CardSections, linkTo: LinkTo) {
    this.#linkTo = linkTo
    this.#node = node
    this.#messages = new Messages(node, webhooks, limits, cards)
  }

  async send(request: Wire.SendMessageRequest, call: Call): Promise<Wire.Task> {
    const { returnImmediately, historyLength } = request.configuration ?? {}
    const { task } = await this.#accept(request, call, !returnImmediately)
    const reply = returnImmediately ? task : await this.#settled(task, call)
    return toWireTask(this.#readerFor(call), reply, historyLength)
  }

  async *sendAndStream(request: Wire.SendMessageRequest, call: Call): Events {
    yield* await this.#openSent(request, call)
  }

  async *subscribe(request: Wire.SubscribeToTaskRequest, call: Call): Events {
    yield* await this.#openSubscribed(request, call)
  }

  async get({ tenant, id, historyLength }: Wire.GetTaskRequest, call: Call): Promise<Wire.Task> {
    checkHistoryLength(historyLength)
    return toWireTask(
      this.#readerFor(call),
      await findTask(this.#node, call.callerIn(tenant), id),
      historyLength,
    )
  }

  async list(request: Wire.ListTasksRequest, call: Call): Promise<Wire.ListTasksResponse> {
    const query = toTaskQuery(request, ownerOf(call.callerIn(request.tenant)))
    const page = query && (await this.#node.tasks.list({ ...query, maxBytes: call.maxPageBytes }))
    return toWirePage(this.#readerFor(call), page ?? { tasks: [], total: 0 }, request)
  }

  async cancel({ tenant, id }: Wire.CancelTaskRequest, call: Call): Promise<Wire.Task> {
    const task = await findTask(this.#node, call.callerIn(tenant), id)
    try {
      return await toWireTask(this.#readerFor(call), await this.#node.cancel(task, 'caller'))
    } catch (error) {
      const hasEnded = error instanceof Refusal && error.reason === 'wrongState'
      throw hasEnded ? new Fault('TASK_NOT_CANCELABLE', error.message) : error
    }
  }

  /** A repeat has stored nothing, so it can be paced and refused like any read. */
  async #accept(request: Wire.SendMessageRequest, call: Call, awaitsReply: boolean): Promise<Acceptance> {
    const acceptance = await this.#messages.accept(request, call, awaitsReply)
    if (acceptance.repeated) await call.paceQuery?.()
    else call.memory?.oweReply()
    return acceptance
  }

  /** Gathers the answer for as long as the caller's share of memory has room. Failing that, it is read at the end. */
  async #settled(start: Task, { memory, signal }: Call): Promise<Task> {
    const otherBytes = weigh(start) - start.answer.length
    let isWhole = true
    const keep = (task: Task) => {
      isWhole &&= memory?.holding(otherBytes + task.answer.length) ?? true
      return isWhole ? task : outlineOf(task)
    }
    const settled = keep(await this.#node.settled(keep(start), signal, keep))
    if (!isSettled(settled)) throw interrupted()
    if (isWhole) return settled
    await memory?.overdraw()
    if (signal.aborted) throw interrupted()
    const stored = await this.#node.tasks.asOf(settled.id, settled.seq)
    if (!stored) throw taskNotFound()
    return stored.task
  }

  // A generator keeps its variables alive while its stream is open. These two are plain functions, so that the
  // whole task can be freed once the snapshot is built.
  async #openSent(request: Wire.SendMessageRequest, call: Call): Promise<Events> {
    const { task, repeated } = await this.#accept(request, call, true)
    const start = repeated ? await this.#lastSeen(task, call) : task
    const snapshot = await snapshotEvent(this.#readerFor(call), start, request.configuration?.historyLength)
    const isOver = start === task && isSettled(task)
    return this.#events(snapshot, outlineOf(start), isOver ? undefined : outlineOf(task), call)
  }

  async #openSubscribed({ tenant, id }: Wire.SubscribeToTaskRequest, call: Call): Promise<Events> {
    await call.paceQuery?.()
    const task = await findTask(this.#node, call.callerIn(tenant), id)
    const start = await this.#lastSeen(task, call)
    if (isTerminal(start.state)) {
      throw new Fault('UNSUPPORTED_OPERATION', `task is ${start.state}, so it has no more events`)
    }
    return this.#events(
      await snapshotEvent(this.#readerFor(call), start),
      outlineOf(start),
      outlineOf(task),
      call,
    )
  }

  /** Without `current`, the snapshot is the only event. */
  async *#events(snapshot: Wire.StreamResponse, start: Task, current: Task | undefined, call: Call): Events {
    call.eventId = start.seq
    yield snapshot
    if (current) yield* this.#updates(start, current, call)
  }

  /**
   * Reads large content for one request. Its memory is reserved before the read, since many requests may read
   * at once.
   */
  #readerFor({ memory, pace, host }: Call): ContentReader {
    const { tasks } = this.#node
    async function inTurn<Content>(bytes: number, read: () => Promise<Content>): Promise<Content> {
      await pace?.(bytes)
      return memory ? memory.reading(bytes, read) : read()
    }
    return {
      linkTo: (file, agent) => this.#linkTo(file, agent, host),
      readMessage: (message) => inTurn(message.blob.bytes, () => tasks.readMessage(message)),
      readArtifact: (artifact) => inTurn(artifact.blob.bytes, () => tasks.readArtifact(artifact)),
    }
  }

  /** The task as of the client's `Last-Event-ID`, or the current task if it sent none. */
  async #lastSeen(task: Task, { lastEventId }: Call): Promise<Task> {
    if (lastEventId === undefined) return task
    const seq = /^\d+$/.test(lastEventId) ? Number(lastEventId) : Infinity
    if (seq > task.seq) throw invalid("Last-Event-ID must be the id of one of this task's events")
    if (seq === task.seq) return task
    return (await this.#node.tasks.asOf(task.id, seq))?.task ?? task
  }

  /**
   * Yields the events after `start`, until the task ends or asks for input. A request for input that was
   * already answered when the stream opened, which `current` shows, does not end the stream.
   */
  async *#updates(start: Task, current: Task, call: Call): Events {
    let before = start
    for await (const update of this.#node.follow(start, call.signal, outlineOf)) {
      const { fact } = update
      const separator = separatorBefore(update, before)
      if (separator) yield separator
      const event = await toEvent(this.#readerFor(call), update, before)
      before = update.task
      call.eventId = fact.seq
      call.closesOnInput =
        fact.type === 'inputRequested' &&
        (fact.seq > current.seq || fact.request.id === current.inputRequest?.id)
      if (event) yield event
      if (call.closesOnInput) return
    }
    if (!isTerminal(before.state)) throw interrupted()
  }
}

function isSettled({ state }: Task): boolean {
  return state === 'input-required' || isTerminal(state)
}
