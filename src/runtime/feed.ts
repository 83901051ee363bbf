import type { OpenTask } from '../../machines/conversation.ts'
import type { Recorded, TaskFact } from '../../machines/facts.ts'
import type { TaskId } from '../../machines/ids.ts'
import type { Caller } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { Progress } from './ports/agents.ts'

export interface TaskListener {
  fact(fact: Recorded<TaskFact>): void
  /** The journal may have facts that another replica stored. */
  catchUp(): void
  /** Facts may have been stored that this listener will never be given. */
  interrupt(error: Error): void
}

export interface ProgressNotice {
  readonly taskId: TaskId
  readonly caller: Caller
  /** The `seq` of the fact with which the task last began to work. */
  readonly afterSeq: number
  readonly progress: Progress
}

/** `task` is the fact's task as it was before this commit or, if the commit accepted it, as it is afterwards. */
export type FactListener = (fact: Recorded, task: OpenTask | undefined) => void

/**
 * Tells listeners of each fact that has just been stored, and of progress, which is not stored. They must not block.
 */
export class Feed {
  readonly #log: Log
  readonly #byTask = new Map<TaskId, Set<TaskListener>>()
  readonly #factListeners = new Set<FactListener>()
  readonly #progressListeners = new Set<(notice: ProgressNotice) => void>()

  constructor(log: Log) {
    this.#log = log
  }

  get followedTasks(): Iterable<TaskId> {
    return this.#byTask.keys()
  }

  onTask(taskId: TaskId, listener: TaskListener): () => void {
    const listeners = this.#byTask.get(taskId) ?? new Set()
    this.#byTask.set(taskId, listeners.add(listener))
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#byTask.delete(taskId)
    }
  }

  onFact(listener: FactListener): () => void {
    this.#factListeners.add(listener)
    return () => this.#factListeners.delete(listener)
  }

  onProgress(listener: (notice: ProgressNotice) => void): () => void {
    this.#progressListeners.add(listener)
    return () => this.#progressListeners.delete(listener)
  }

  publish(facts: readonly Recorded[], taskOf: (taskId: TaskId) => OpenTask | undefined): void {
    for (const fact of facts) {
      if ('taskId' in fact) this.#byTask.get(fact.taskId)?.forEach((listener) => listener.fact(fact))
      this.#tell(this.#factListeners, fact, 'taskId' in fact ? taskOf(fact.taskId) : undefined)
    }
  }

  announce(notice: ProgressNotice): void {
    this.#tell(this.#progressListeners, notice)
  }

  catchUp(taskId: TaskId): void {
    this.#byTask.get(taskId)?.forEach((listener) => listener.catchUp())
  }

  interrupt(taskId: TaskId, error: Error): void {
    this.#byTask.get(taskId)?.forEach((listener) => listener.interrupt(error))
  }

  interruptAll(error: Error): void {
    for (const taskId of this.#byTask.keys()) this.interrupt(taskId, error)
  }

  /** A listener's fault must not reach the commit loop. */
  #tell<News extends unknown[]>(listeners: Iterable<(...news: News) => void>, ...news: News): void {
    for (const listener of listeners) {
      try {
        listener(...news)
      } catch (error) {
        this.#log.error('a listener failed', { error: describeError(error) })
      }
    }
  }
}
