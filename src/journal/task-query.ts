/** The filter for a list of one caller's tasks, and a page of that list. */
import type { TaskId } from '../../machines/ids.ts'
import type { Task } from '../../machines/task.ts'
import type { TaskState } from '../../machines/vocabulary.ts'

export interface TaskQuery {
  readonly owner: string
  readonly contextId?: string
  readonly state?: TaskState
  /** Inclusive, in epoch ms. */
  readonly statusSince?: number
  readonly after?: TaskCursor
  readonly limit: number
  /** A page of large tasks ends early at this size. The default is 16 MiB. The first task always fits. */
  readonly maxBytes?: number
  /** If `false`, the tasks' `history` lacks the caller's messages. */
  readonly withMessages: boolean
  /** If `false`, the tasks have no `answer` and no `artifacts`. */
  readonly withOutput: boolean
}

export interface TaskCursor {
  readonly statusAt: number
  readonly taskId: TaskId
}

export interface TaskPage {
  readonly tasks: readonly Task[]
  /** How many tasks match, on all pages together. */
  readonly total: number
  readonly next?: TaskCursor
}
