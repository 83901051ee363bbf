/** How a task's facts and progress become hub reports, and how those are sent. */
import { randomUUID } from 'node:crypto'
import type { Task, TaskUpdate } from '../../../machines/task.ts'
import { isTerminal, withFilesAs, type Part, type StoredFile } from '../../../machines/vocabulary.ts'
import type { DeliveryOrder } from '../../runtime/admission/submission.ts'
import type { Channel } from '../../runtime/ports/channel.ts'
import type { HubCall } from '../../runtime/ports/hub.ts'
import { wholeArtifact } from '../../runtime/whole-task.ts'
import type { HubOptions, HubSettings } from './options.ts'
import { eventFormat } from './reports/events.ts'
import { hubIdOf, originOf } from './reports/notice.ts'
import type { ReportFormat, HubReport, HubNotice, RefusalNotice } from './reports/notice.ts'
import { payloadFormat } from './reports/payloads.ts'
import type { DispatchChannel } from './wire.ts'

export function hubChannel(options: HubOptions): Channel<HubCall> {
  const { node, settings } = options
  const { isLocal, nodeId } = settings
  const ownIds = [deliveryOrder(settings).id, deliveryOrder({ isLocal, nodeId }).id]
  return {
    noun: 'report to the hub',
    isPipelined: true,
    backoff: { firstMs: 200, longestMs: 30_000 },
    // A replica reports the tasks that it accepted itself, and those stored before the node ran as a replica.
    isOurs: ({ id }) => ownIds.includes(id),
    encode: (update) => reportsOf(options, update),
    encodeRepeat: (task) =>
      isTerminal(task.state)
        ? endingOf(options, task)
        : formatFor(task).status(noticeOf(options, task, `again:${task.seq}`)),
    progress: {
      door: 'hub',
      settings,
      encode: (task, steps) => formatFor(task).progress(noticeOf(options, task, 'step'), steps),
    },
    ready: () => node.hub.outbox.ready(),
    send: (call, signal) => node.hub.outbox.send(call, signal),
  }
}

/** The delivery that is stored with each hub task, so that the task is reported even after a crash. */
export function deliveryOrder({
  isLocal,
  isReplica,
  nodeId,
}: Pick<HubSettings, 'isLocal' | 'isReplica' | 'nodeId'>): DeliveryOrder {
  const hub = isLocal ? 'local' : 'hub'
  return { channel: 'hub', id: isReplica ? `${hub} ${nodeId}` : hub, target: {} }
}

export function refusalReports(
  { clock, settings: { maxMessageBytes } }: HubOptions,
  refusal: Omit<RefusalNotice, 'id' | 'at' | 'maxMessageBytes'>,
): HubReport[] {
  return formatOf(refusal.source).refused({ ...refusal, id: randomUUID(), at: clock.now(), maxMessageBytes })
}

async function reportsOf(options: HubOptions, { fact, task }: TaskUpdate): Promise<HubReport[]> {
  const { node } = options
  const format = formatFor(task)
  const notice = () => noticeOf(options, task, fact.seq)
  switch (fact.type) {
    case 'taskAccepted':
      return format.accepted(notice(), (await node.conversation(task.conversationKey))?.binding)
    case 'taskHeld': {
      if (fact.byChat) return format.status(notice())
      const ahead = fact.byTaskId && (await node.tasks.get(fact.byTaskId))
      return ahead ? format.status(notice(), hubIdOf(ahead)) : []
    }
    case 'workStarted':
    case 'inputRequested':
    case 'inputResolved':
      return format.status(notice())
    case 'artifactPublished':
      return format.published(notice(), withFilesAs(leftOut, await wholeArtifact(node.tasks, fact.artifact)))
    case 'taskEnded':
      return endingOf(options, task)
    default:
      return []
  }
}

/** The text that stands in for a large file, since the hub has no way to fetch one from a node. */
function leftOut({ filename, mediaType, blob }: StoredFile): Part {
  const text =
    `The file ${JSON.stringify(filename)} has ${blob.bytes} bytes, too many to send to the hub. ` +
    `The node's operator can save it with: dsh-a2a-node tasks ${blob.taskId} --out <directory>`
  return { text, metadata: { omitted: true, filename, mediaType, size: blob.bytes } }
}

/** The final reports of a task that has ended. They are identical every time they are sent. */
function endingOf(options: HubOptions, task: Task): HubReport[] {
  return formatFor(task).ended(noticeOf(options, task, 'end'))
}

function noticeOf({ node, settings }: HubOptions, task: Task, occasion: string | number): HubNotice {
  const { slotLimit } = node.status()
  return { task, id: `${task.id}:${occasion}`, maxMessageBytes: settings.maxMessageBytes, slotLimit }
}

function formatFor(task: Task): ReportFormat {
  return formatOf(originOf(task).source)
}

function formatOf(source: DispatchChannel): ReportFormat {
  return source === 'payload' ? payloadFormat : eventFormat
}
