/** Converts a ListTasks request to a journal query, and the resulting page to a response. */
import { TaskState as WireState, type ListTasksRequest, type ListTasksResponse } from '@a2a-js/sdk'
import { TaskId } from '../../../../machines/ids.ts'
import { TASK_STATES } from '../../../../machines/vocabulary.ts'
import { WIRE_STATES } from '../../../common/a2a-wire.ts'
import type { TaskCursor, TaskPage, TaskQuery } from '../../../runtime/node.ts'
import { checkId } from '../../../runtime/identity.ts'
import { invalid } from '../fault.ts'
import { checkHistoryLength } from './message.ts'
import { toWireTask, type ContentReader } from './task.ts'

const DEFAULT_PAGE_SIZE = 50
const MAX_PAGE_SIZE = 100

/** Returns `undefined` if the filter names a state that this node's tasks never have. */
export function toTaskQuery(request: ListTasksRequest, owner: string): TaskQuery | undefined {
  const { contextId, status, pageToken, statusTimestampAfter, pageSize = DEFAULT_PAGE_SIZE } = request
  checkId('contextId', contextId)
  if (pageSize < 1 || pageSize > MAX_PAGE_SIZE) throw invalid(`pageSize must be from 1 to ${MAX_PAGE_SIZE}`)
  if (status === WireState.UNRECOGNIZED) throw invalid('status must be a state, such as TASK_STATE_WORKING')
  if (status === WireState.TASK_STATE_AUTH_REQUIRED) return undefined
  return {
    owner,
    contextId: contextId || undefined,
    state: TASK_STATES.find((state) => WIRE_STATES[state] === status),
    statusSince: statusTimestampAfter ? parseTimestamp(statusTimestampAfter) : undefined,
    after: pageToken ? parseCursor(pageToken) : undefined,
    limit: pageSize,
    withMessages: Boolean(checkHistoryLength(request.historyLength)),
    withOutput: request.includeArtifacts ?? false,
  }
}

export async function toWirePage(
  reader: ContentReader,
  { tasks, total, next }: TaskPage,
  request: ListTasksRequest,
): Promise<ListTasksResponse> {
  return {
    tasks: await Promise.all(tasks.map((task) => toWireTask(reader, task, request.historyLength ?? 0))),
    nextPageToken: next ? Buffer.from(`${next.statusAt} ${next.taskId}`).toString('base64url') : '',
    pageSize: request.pageSize ?? DEFAULT_PAGE_SIZE,
    totalSize: total,
  }
}

function parseCursor(token: string): TaskCursor {
  const [, statusAt, taskId] = /^(\d{1,15}) ([!-~]+)$/.exec(Buffer.from(token, 'base64url').toString()) ?? []
  if (!taskId) throw invalid('pageToken must be the nextPageToken of an earlier page')
  return { statusAt: Number(statusAt), taskId: TaskId(taskId) }
}

/** Requires a time zone, since `Date.parse` would otherwise assume the node's own. */
function parseTimestamp(timestamp: string): number {
  const time = /^\d{4}-\d\d-\d\dT.+(Z|[+-]\d\d:\d\d)$/i.test(timestamp) ? Date.parse(timestamp) : NaN
  if (Number.isNaN(time)) throw invalid('statusTimestampAfter must be a time such as 2026-01-31T12:00:00Z')
  return time
}
