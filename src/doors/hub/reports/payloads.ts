/**
 * Reports through `reportPayload`, for tasks that came by `payloadDispatched`. The last status update has the
 * answer.
 */
import { hash } from 'node:crypto'
import {
  hubReport,
  originOf,
  statusOf,
  statusText,
  statusUpdate,
  vital,
  type ReportFormat,
  type HubReport,
  type HubNotice,
  type ReportedStatus,
} from './notice.ts'
import { fit } from './size.ts'

const CUT_MARK = '\n[truncated]'

export const payloadFormat: ReportFormat = {
  accepted: (notice) => [update(notice)],
  status(notice, heldBy) {
    const news = update(notice, statusText(notice, heldBy))
    return [notice.task.inputRequest ? vital(news) : news]
  },
  progress: () => [],
  published: () => [],
  ended: (notice) => [{ ...update(notice, statusText(notice) ?? notice.task.answer), importance: 'final' }],

  refused({ id, at, taskId = id, contextId = id, correlationId, text, maxMessageBytes }) {
    const status = { taskId, contextId, state: 'failed', at, messageId: id, text } as const
    return [report(status, correlationId, maxMessageBytes)]
  },
}

function update(notice: HubNotice, text?: string): HubReport {
  const status = { ...statusOf(notice), messageId: uuidOf(notice.id), text }
  // The payload format has no `rejected` state.
  const state = status.state === 'rejected' ? 'failed' : status.state
  return report({ ...status, state }, originOf(notice.task).correlationId, notice.maxMessageBytes)
}

function report(
  status: ReportedStatus,
  correlationId: string | undefined,
  maxMessageBytes: number,
): HubReport {
  const envelope = (shown: ReportedStatus) => ({
    id: status.messageId,
    toNodeId: 'server',
    correlationId,
    payloadType: 'dsh.a2a.task-status-update',
    payload: { a2a: statusUpdate(shown) },
    timestampUtc: new Date(status.at).toISOString(),
  })
  const saying = (text: string, isCut: boolean) =>
    envelope(
      isCut
        ? { ...status, text: text + CUT_MARK, metadata: { ...status.metadata, truncated: true } }
        : { ...status, text },
    )
  const { text } = status
  if (text === undefined) return hubReport('reportPayload', envelope(status), envelope(status))
  return hubReport('reportPayload', fit(text, maxMessageBytes, saying), saying('', true))
}

/** Derives a UUID from the name, so that a report which is sent again has the same id. */
function uuidOf(name: string): string {
  return hash('sha256', name).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-8$4-$5')
}
