/** Where a delivery's messages come from, and where its cursor goes. */
import {
  READ_AHEAD_BYTES,
  bytesOf,
  type Batch,
  type Cursor,
  type Encoded,
  type Outgoing,
  type ReadRequest,
} from '../../../machines/delivery.ts'
import type { TaskId } from '../../../machines/ids.ts'
import type { Task } from '../../../machines/task.ts'
import { isTerminal, type TraceContext } from '../../../machines/vocabulary.ts'
import { weigh } from '../../common/weigh.ts'
import type { Delivery, Journal } from '../../journal/journal.ts'
import type { Channel } from '../ports/channel.ts'
import type { ProgressBuffer } from './progress-buffer.ts'
import type { TaskReader } from './task-cache.ts'

export interface Source {
  readonly taskId?: TaskId
  /** The task's span, known once something has been read. */
  readonly trace?: TraceContext
  load(): Promise<Cursor>
  read(request: ReadRequest): Promise<Batch>
  save(cursor: Cursor): Promise<void>
}

interface Parts {
  readonly channel: Channel
  readonly journal: () => Journal
  readonly reader: TaskReader
  readonly progress?: ProgressBuffer
}

/** The source of a stored delivery: its task's facts, with the task's progress in between. */
export class TaskSource implements Source {
  readonly taskId: TaskId
  trace: TraceContext | undefined
  #delivery: Delivery
  readonly #parts: Parts

  constructor(delivery: Delivery, parts: Parts) {
    this.taskId = delivery.taskId
    this.#delivery = delivery
    this.#parts = parts
  }

  async load(): Promise<Cursor> {
    const { channel, journal, progress } = this.#parts
    const { taskId, id } = this.#delivery
    const all = await journal().deliveries.ofTask(this.#delivery.channel, taskId)
    const stored = all.find((delivery) => delivery.id === id)
    if (!stored || stored.done) return { sentSeq: 0, done: true }
    this.#delivery = stored
    progress?.resume(taskId, Number(stored.target.progressSeq ?? 0))
    return { sentSeq: channel.startOf?.(stored) ?? stored.sentSeq, done: false }
  }

  async read({ next, isRepeating }: ReadRequest): Promise<Batch> {
    const { channel, reader } = this.#parts
    const page = await reader.after(next.afterSeq)
    if (!page) return { messages: [], next, rest: 'nothingEver' }
    const { before, updates, hasMore } = page
    const encoded: { before?: Task; messages: Outgoing[] }[] = []
    let [task, bytes] = [before, 0]
    for (const update of updates) {
      if (bytes >= READ_AHEAD_BYTES || (task && isTerminal(task.state))) break
      const parts = await channel.encode(update, task, this.#delivery)
      const all = messagesOf(parts, update.fact.seq, isTerminal(update.task.state))
      const messages = task === before ? all.slice(next.skip) : all
      if (messages.length > 0) encoded.push({ before: task, messages })
      bytes += bytesOf(messages)
      task = update.task
    }

    this.trace = task?.trace

    // Taking progress removes it from its buffer, so that comes after the last step that can fail.
    const hasEnded = task !== undefined && isTerminal(task.state)
    const isQuestionWanted = isRepeating && before?.state === 'input-required'
    const messages = [
      ...(isQuestionWanted ? (channel.encodeRepeat?.(before) ?? []).map(weighed) : []),
      ...encoded.flatMap((fact) => [...this.#progress(fact.before, 'all'), ...fact.messages]),
      ...(hasEnded || bytes >= READ_AHEAD_BYTES ? [] : this.#progress(task, 'due')),
    ]
    const rest = hasEnded ? 'nothingEver' : hasMore || bytes >= READ_AHEAD_BYTES ? 'more' : 'nothingYet'
    return { messages, rest, next: task && task !== before ? { afterSeq: task.seq, skip: 0 } : next }
  }

  save(cursor: Cursor): Promise<void> {
    const { journal, progress } = this.#parts
    const { taskId, target } = this.#delivery
    const progressSeq = progress && { progressSeq: progress.reservedSeq(taskId) }
    return journal().deliveries.update({
      ...this.#delivery,
      ...cursor,
      target: { ...target, ...progressSeq },
    })
  }

  #progress(task: Task | undefined, which: 'all' | 'due'): Outgoing[] {
    const { channel, progress } = this.#parts
    const steps = task && progress?.take(task.id, task.seq, which)
    return steps?.length && task && channel.progress ? channel.progress.encode(task, steps).map(weighed) : []
  }
}

/** The source of messages that have no stored delivery, such as refusals. They outlast an outage, but not a restart. */
export function announcement(encode: () => Promise<readonly Encoded[]>): Source {
  return {
    load: async () => ({ sentSeq: 0, done: false }),
    read: async ({ next }) => ({
      messages: messagesOf(await encode(), 1, false).slice(next.skip),
      next,
      rest: 'nothingEver',
    }),
    save: async () => {},
  }
}

function messagesOf(parts: readonly Encoded[], seq: number, endsTask: boolean): Outgoing[] {
  return parts.map((encoded, part) => ({
    ...weighed(encoded),
    fact: { seq, part, isLastPart: part === parts.length - 1, endsTask },
  }))
}

function weighed(encoded: Encoded): Outgoing {
  return { ...encoded, bytes: weigh(encoded.body) }
}
