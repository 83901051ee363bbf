/** The facts that tell a task's caller what its agent is doing. No decision depends on them. */
import type { TaskId } from './ids.ts'

export interface ToolCall {
  readonly name: string
  /** `callId` and `summary` are absent in journal format 1, and in hub tasks, whose reports omit tool arguments. */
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

/** Repeats the call's name and id, since several calls can be running at once. */
export interface ToolReturned extends ToolCall {
  readonly type: 'toolReturned'
  readonly taskId: TaskId
  readonly succeeded: boolean
}

/** The agent's whole to-do list, which replaces the previous one. */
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

/** An activity fact as the harness reports it, before the conversation adds the task's id. */
export type Activity<Fact = ActivityFact> = Fact extends unknown ? Omit<Fact, 'taskId'> : never
