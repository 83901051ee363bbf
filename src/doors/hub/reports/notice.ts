/** What the hub's two report formats have in common: their inputs and their wording. */
import { TaskStatusUpdateEvent } from '@a2a-js/sdk'
import type { Encoded } from '../../../../machines/delivery.ts'
import { describeRequest } from '../../../../machines/input.ts'
import type { RefusalReason } from '../../../../machines/refusal.ts'
import type { Task } from '../../../../machines/task.ts'
import type { Artifact, Binding, JsonObject, TaskState, Part } from '../../../../machines/vocabulary.ts'
import { WIRE_STATES } from '../../../common/a2a-wire.ts'
import type { ProgressStep } from '../../../runtime/ports/channel.ts'
import type { HubCall } from '../../../runtime/ports/hub.ts'
import type { DispatchChannel } from '../wire.ts'

export type HubReport = Encoded<HubCall>

/** A change in a task that is to be reported. */
export interface HubNotice {
  readonly task: Task
  /** Stays the same when the report is sent again. Each event's id is derived from it. */
  readonly id: string
  readonly maxMessageBytes: number
  readonly slotLimit: number
}

export interface RefusalNotice {
  readonly id: string
  readonly at: number
  readonly maxMessageBytes: number
  readonly source: DispatchChannel
  /** Absent if a real task has the id, because that task must not appear to have failed. */
  readonly taskId?: string
  readonly refusedTaskId?: string
  readonly contextId?: string
  readonly correlationId?: string
  readonly reason: RefusalReason
  readonly text: string
}

/** One format of reports: `events.ts` or `payloads.ts`. Every function is pure. */
export interface ReportFormat {
  accepted(notice: HubNotice, binding: Binding | undefined): HubReport[]
  /** The task is open, and its state has changed or it now waits behind the task that the hub calls `heldBy`. */
  status(notice: HubNotice, heldBy?: string): HubReport[]
  progress(notice: HubNotice, steps: readonly ProgressStep[]): HubReport[]
  published(notice: HubNotice, artifact: Artifact<Part>): HubReport[]
  ended(notice: HubNotice): HubReport[]
  refused(notice: RefusalNotice): HubReport[]
}

export interface Origin {
  readonly source: DispatchChannel
  readonly correlationId?: string
  readonly previousTaskId?: string
}

/** How the task came in. After an answer, reports carry the answer's correlation id, which its sender listens for. */
export function originOf({ origin, history }: Task): Origin {
  const stored = origin as unknown as Origin
  const latest = history.findLast((entry) => entry.from === 'caller')?.message.metadata?.correlationId
  return typeof latest === 'string' ? { ...stored, correlationId: latest } : stored
}

export function hubIdOf(task: Task): string {
  return task.alias ?? task.id
}

export function hubReport(method: string, argument: JsonObject, minimal: JsonObject): HubReport {
  return { body: { method, argument }, minimal: { method, argument: minimal } }
}

export function vital(report: HubReport): HubReport {
  return { ...report, importance: 'vital' }
}

export function overLimit(slotLimit: number): string {
  return `max concurrency reached (${slotLimit})`
}

/** What the status says in words: the question, what it waits for, or why it failed. */
export function statusText({ task, slotLimit }: HubNotice, heldBy?: string): string | undefined {
  if (heldBy !== undefined) return `waiting for task ${heldBy}, which needs input`
  if (task.inputRequest) return describeRequest(task.inputRequest)
  if (task.state === 'rejected') return overLimit(slotLimit)
  return task.state === 'canceled' ? 'task canceled' : task.failure?.message
}

export interface ReportedStatus {
  readonly taskId: string
  readonly contextId: string
  readonly state: TaskState
  readonly at: number
  readonly messageId: string
  readonly text?: string
  readonly metadata?: JsonObject
}

export function statusOf({ task, id }: HubNotice): ReportedStatus {
  const { contextId, state, statusAt, inputRequest } = task
  const metadata = inputRequest && { questionId: inputRequest.id }
  return { taskId: hubIdOf(task), contextId, state, at: statusAt, messageId: id, metadata }
}

/** A2A's TaskStatusUpdateEvent, as the SDK writes it. */
export function statusUpdate({
  taskId,
  contextId,
  state,
  at,
  messageId,
  text,
  metadata,
}: ReportedStatus): JsonObject {
  const message =
    text === undefined ? undefined : { messageId, role: 'ROLE_AGENT', parts: [{ text }], metadata }
  const status = { state: WIRE_STATES[state], message, timestamp: new Date(at).toISOString() }
  return TaskStatusUpdateEvent.toJSON(
    TaskStatusUpdateEvent.fromJSON({ taskId, contextId, status }),
  ) as JsonObject
}
