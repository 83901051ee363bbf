/**
 * Reports through `reportTaskEvent`, for tasks that came by `taskDispatched` or `a2aMessageReceived`. Versions
 * of dsh-node-agent put different fields into these events. Each event has the fields of all versions, so that
 * a hub written for any of them finds its own.
 */
import type { Artifact, JsonObject, Part } from '../../../../machines/vocabulary.ts'
import type { ProgressStep } from '../../../runtime/ports/channel.ts'
import { UNRESOLVED } from '../wire.ts'
import { hubIdOf, hubReport, originOf, statusOf, statusText, statusUpdate, vital } from './notice.ts'
import type { ReportFormat, HubReport, HubNotice, RefusalNotice } from './notice.ts'
import { bytesOf, cut, fit, roomBeside, split } from './size.ts'

type TaskEvent = JsonObject & { readonly data: JsonObject }

const ERROR_TEXT_BYTES = 1000
/** The fields of `data` that an event keeps when it has to be sent in its minimal form. */
const ESSENTIAL_FIELDS = [
  'eventId',
  'correlationId',
  'previousTaskId',
  'refusedTaskId',
  'refusal',
  'questionId',
  'state',
  'finishReason',
  'errorCode',
]
const ANSWER = { artifactId: 'answer', name: 'answer' }

export const eventFormat: ReportFormat = {
  accepted(notice, binding) {
    const started = event(notice, 'started', 'node accepted the task', {
      source: originOf(notice.task).source,
      state: 'submitted',
      sessionId: binding?.sessionId,
      workspace: binding?.workspaceHint,
      createdAt: new Date(notice.task.createdAt).toISOString(),
    })
    return [vital(status(notice)), vital(report(notice, started))]
  },

  status(notice, heldBy) {
    const { inputRequest, state } = notice.task
    if (!inputRequest) return [status(notice, heldBy)]
    const waiting = event(notice, 'progress', 'waiting for input', { state, questionId: inputRequest.id })
    return [vital(status(notice)), vital(report(notice, waiting))]
  },

  progress(notice, steps) {
    const batch = (some: readonly ProgressStep[], at: number, seq: number) =>
      event(
        { ...notice, id: `${notice.id}:${seq}` },
        'progress',
        undefined,
        { seq, events: some.map(stepOf) },
        at,
      )
    const room = roomBeside(batch([], 0, Number.MAX_SAFE_INTEGER), notice.maxMessageBytes)
    return batchesOf(steps, room).map(({ some, last }) => report(notice, batch(some, last.at, last.seq)))
  },

  published: chunks,

  ended(notice) {
    const { answer } = notice.task
    const ending = fit(answer, notice.maxMessageBytes, (text, isCut) => endingOf(notice, text, isCut))
    const whole = ending.data.truncated ? chunks(notice, { ...ANSWER, parts: [{ text: answer }] }) : []
    return [...whole, status(notice), { ...report(notice, ending), importance: 'final' }]
  },

  refused(notice) {
    const { id, at, taskId = UNRESOLVED, refusedTaskId, contextId, correlationId, reason } = notice
    const refusal = fit(notice.text, notice.maxMessageBytes, (message) => ({
      taskId,
      contextId,
      kind: 'failed',
      message,
      data: { eventId: id, correlationId, refusedTaskId, refusal: reason },
      timestampUtc: new Date(at).toISOString(),
    }))
    return [report(notice, refusal)]
  },
}

function event(
  { task, id }: HubNotice,
  kind: string,
  message: string | undefined,
  data: JsonObject,
  at = task.statusAt,
): TaskEvent {
  const { correlationId, previousTaskId } = originOf(task)
  return {
    taskId: hubIdOf(task),
    contextId: task.contextId,
    kind,
    message,
    data: { ...data, eventId: `${id}:${kind}`, correlationId, previousTaskId },
    timestampUtc: new Date(at).toISOString(),
  }
}

function report(
  { maxMessageBytes }: HubNotice | RefusalNotice,
  full: TaskEvent,
  essence?: JsonObject,
): HubReport {
  const kept = Object.fromEntries(ESSENTIAL_FIELDS.map((name) => [name, full.data[name]]))
  const minimal = { ...full, message: undefined, data: { ...essence, ...kept, truncated: true } }
  const argument = roomBeside(full, maxMessageBytes) >= 0 ? full : minimal
  return hubReport('reportTaskEvent', argument, minimal)
}

function status(notice: HubNotice, heldBy?: string): HubReport {
  const bare = statusOf(notice)
  const text = statusText(notice, heldBy)
  const update = (shown?: string) =>
    event(notice, 'a2a.status-update', undefined, statusUpdate({ ...bare, text: shown }))
  const full = text === undefined ? update() : fit(text, notice.maxMessageBytes, update)
  return report(notice, full, statusUpdate(bare))
}

function endingOf(notice: HubNotice, text: string, isCut: boolean): TaskEvent {
  const { state, failure, answer, artifacts } = notice.task
  const truncated = isCut || undefined
  if (state === 'completed') {
    const artifactCount = artifacts.length || undefined
    const data = { state, finishReason: 'completed', finalResponse: text, truncated, artifactCount }
    return event(notice, 'completed', 'task completed', data)
  }
  // The error text appears twice in the event, and must leave room for the rest even under the smallest size limit.
  const errorMessage = cut(statusText(notice) ?? '', Math.min(ERROR_TEXT_BYTES, notice.maxMessageBytes / 8))
  return event(notice, 'failed', errorMessage, {
    state: 'failed',
    finishReason: state === 'canceled' ? 'aborted' : failure?.code === 'BLOCKED' ? 'blocked' : 'error',
    errorCode: failure?.code ?? 'CANCELED',
    errorMessage,
    finalResponse: answer ? text : undefined,
    truncated,
  })
}

/** Splits an artifact into as many TaskArtifactUpdateEvents as the size limit needs. `chunk` numbers them from 0. */
function chunks(notice: HubNotice, { parts, artifactId, name }: Artifact<Part>): HubReport[] {
  const ids = { taskId: hubIdOf(notice.task), contextId: notice.task.contextId }
  const update = (part: Part, chunk: number, lastChunk: boolean) =>
    event({ ...notice, id: `${notice.id}:${chunk}` }, 'a2a.artifact-update', undefined, {
      ...ids,
      artifact: { artifactId, name, parts: [part] },
      append: chunk > 0,
      lastChunk,
      chunk,
    })
  const room = (part: Part) =>
    roomBeside(update(part, Number.MAX_SAFE_INTEGER, false), notice.maxMessageBytes)
  const pieces = parts.flatMap((part) => piecesOf(part, room))
  return pieces.map((part, chunk) => vital(report(notice, update(part, chunk, chunk === pieces.length - 1))))
}

function piecesOf(part: Part, room: (part: Part) => number): Part[] {
  if (room(part) >= 0 || 'url' in part) return [part]
  if ('data' in part)
    return piecesOf({ text: JSON.stringify(part.data), mediaType: 'application/json' }, room)
  if ('text' in part) return split(part.text, room({ ...part, text: '' })).map((text) => ({ ...part, text }))
  // Four characters of base64 are three bytes, so each piece can be decoded alone.
  const length = Math.floor(room({ ...part, raw: '' }) / 4) * 4
  return split(part.raw, length).map((raw) => ({ ...part, raw }))
}

function stepOf({ seq, at, progress: { type, ...payload } }: ProgressStep): JsonObject {
  return { seq, type, ts: at, payload }
}

function batchesOf(steps: readonly ProgressStep[], room: number) {
  const batches: { some: ProgressStep[]; last: ProgressStep; bytes: number }[] = []
  for (const step of steps) {
    const bytes = bytesOf(stepOf(step)) + 1
    const batch = batches.at(-1)
    if (batch && batch.bytes + bytes <= room) {
      batch.some.push(step)
      batch.last = step
      batch.bytes += bytes
    } else batches.push({ some: [step], last: step, bytes })
  }
  return batches
}
