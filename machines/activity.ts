/** The facts that tell a task's caller what its agent is doing. No decision depends on them. */
import type { TaskId } from './ids.ts'

export interface ToolCall {
  readonly name: string
  /** This and `summary` are absent in format 1, and for the hub, which is told no arguments. */
  readonly callId?: string
  readonly summary?: string
}

export interface Todo {
  readonly content: string
  readonly status: 'pending' | 'in_progress' | 'completed'
}

export interface Job {
  readonly id: string
  readonly summary: string
}

export interface ToolCalled extends ToolCall {
  readonly type: 'toolCalled'
  readonly taskId: TaskId
}

/** It repeats its call, since several can be open at once. */
export interface ToolReturned extends ToolCall {
  readonly type: 'toolReturned'
  readonly taskId: TaskId
  readonly succeeded: boolean
}

/** The whole list, in place of the one before. */
export interface TodosWritten {
  readonly type: 'todosWritten'
  readonly taskId: TaskId
  readonly todos: readonly Todo[]
}

/** The background jobs that are running now. A task can end at any time, so each change is stored. */
export interface JobsChanged {
  readonly type: 'jobsChanged'
  readonly taskId: TaskId
  readonly jobs: readonly Job[]
}

export type ActivityFact = ToolCalled | ToolReturned | TodosWritten | JobsChanged

/** One of them as a turn reports it. The conversation knows which task it is about. */
export type Activity<Fact = ActivityFact> = Fact extends unknown ? Omit<Fact, 'taskId'> : never
