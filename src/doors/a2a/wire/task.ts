/** A task in the SDK's types. */
import { Role } from '@a2a-js/sdk'
import type * as Wire from '@a2a-js/sdk'
import { describeRequest } from '../../../../machines/input.ts'
import type { HistoryEntry, Task } from '../../../../machines/task.ts'
import {
  withFilesAs,
  type Artifact,
  type InputRequest,
  type Json,
  type Message,
  type Part,
  type StoredFile,
} from '../../../../machines/vocabulary.ts'
import { toWirePart, WIRE_STATES } from '../../../common/a2a-wire.ts'
import { onOneLine } from '../../../common/summary.ts'
import { wholeTask, type BulkReader } from '../../../runtime/whole-task.ts'

/** Common clients refuse an event or a gRPC reply of over 4 MiB, which one uploaded file could fill. */
const DEFAULT_HISTORY_BYTES = 512 * 1024

/** Resolves what a task only refers to: large messages, large artifacts and stored files. */
export interface ContentReader extends BulkReader {
  linkTo(file: StoredFile, agent: Task['caller']['agent']): string
}

/** `historyLength` keeps that many of the newest messages. A large one is read only if it is kept. */
export async function toWireTask(
  reader: ContentReader,
  stored: Task,
  historyLength = defaultHistoryLength(stored),
): Promise<Wire.Task> {
  const task = await wholeTask(reader, stored, historyLength)
  const artifacts = task.artifacts.map((artifact) => withLinks(reader, task, artifact))
  if (task.answer) artifacts.unshift(answerArtifact(task.answer, task.answerIsJson))
  return {
    id: task.id,
    contextId: task.contextId,
    status: toWireStatus(task),
    artifacts: artifacts.map(toWireArtifact),
    history: task.history.map((entry) => toHistoryMessage(task, entry)),
    metadata: metadataOf(task),
  }
}

export function toWireStatus(task: Task): Wire.TaskStatus {
  const message = statusMessage(task)
  return {
    state: WIRE_STATES[task.state],
    message: message && toWireMessage(task, Role.ROLE_AGENT, message),
    timestamp: new Date(task.statusAt).toISOString(),
  }
}

export function metadataOf({ usage, failure, todos, runningJobs }: Task): Wire.Task['metadata'] {
  const fields = Object.entries({ usage, errorCode: failure?.code, todos, runningJobs })
  const present = fields.filter(([, value]) => value !== undefined)
  return present.length > 0 ? Object.fromEntries(present) : undefined
}

export function answerArtifact(text: string, isJson?: true): Artifact<Part> {
  const part = isJson ? { data: JSON.parse(text) as Json, mediaType: 'application/json' } : { text }
  return { artifactId: 'answer', name: 'answer', parts: [part] }
}

export function withLinks(reader: ContentReader, { caller }: Task, artifact: Artifact): Artifact<Part> {
  const link = (file: StoredFile) => {
    const { blob, filename, mediaType } = file
    return { url: reader.linkTo(file, caller.agent), filename, mediaType, metadata: { size: blob.bytes } }
  }
  return withFilesAs(link, artifact)
}

export function toWireArtifact({ artifactId, name, description = '', parts }: Artifact<Part>): Wire.Artifact {
  return { artifactId, name, description, parts: parts.map(toWirePart), metadata: undefined, extensions: [] }
}

function defaultHistoryLength({ history }: Task): number {
  let bytes = 0
  const lastTooMuch = history.findLastIndex((entry) => {
    const isBulky = entry.from === 'caller' && 'blob' in entry.message
    bytes += isBulky ? entry.message.blob.bytes : Buffer.byteLength(JSON.stringify(entry))
    return bytes > DEFAULT_HISTORY_BYTES
  })
  return history.length - 1 - lastTooMuch
}

function statusMessage({
  id,
  seq,
  inputRequest,
  failure,
  heldByTaskId,
  heldByChat,
  toolCall,
}: Task): Message | undefined {
  const note = (...parts: Part[]) => ({ messageId: `${id}-${seq}`, parts })
  if (inputRequest) return requestMessage(id, inputRequest)
  if (failure) return note({ text: failure.message })
  if (heldByTaskId) {
    const text = `Waiting for task ${heldByTaskId}, which asked for input. Answer or cancel that task.`
    return note({ text }, { data: { kind: 'held', byTaskId: heldByTaskId } })
  }
  if (heldByChat) return note({ text: 'Waiting for a turn that an operator began in this conversation.' })
  return toolCall && { ...note(), ...describeCall(toolCall) }
}

/**
 * Clients copy a status message's data parts into their result, so the machine-readable details go in its
 * metadata.
 */
function describeCall({ name, callId, summary: lines, succeeded }: NonNullable<Task['toolCall']>) {
  const summary = lines && onOneLine(lines)
  const toolStatus = succeeded === undefined ? 'running' : succeeded ? 'succeeded' : 'failed'
  const verb = { running: 'Using', succeeded: 'Used', failed: 'Failed using' }[toolStatus]
  return {
    parts: [{ text: summary ? `${verb} ${name}: ${summary}` : `${verb} ${name}` }],
    metadata: {
      toolName: name,
      toolStatus,
      ...(callId && { toolCallId: callId }),
      ...(summary && { toolSummary: summary }),
    },
  }
}

function requestMessage(taskId: string, request: InputRequest): Message {
  const parts = [{ text: describeRequest(request) }, { data: request as unknown as Json }]
  const again = request.kind === 'approval' && request.unclearAnswers ? `-${request.unclearAnswers}` : ''
  return { messageId: `${taskId}-${request.id}${again}`, parts }
}

function toHistoryMessage(task: Task, entry: HistoryEntry<Message>): Wire.Message {
  return entry.from === 'caller'
    ? toWireMessage(task, Role.ROLE_USER, entry.message)
    : toWireMessage(task, Role.ROLE_AGENT, requestMessage(task.id, entry.request))
}

function toWireMessage(task: Task, role: Role, message: Message): Wire.Message {
  return {
    messageId: message.messageId,
    contextId: task.contextId,
    taskId: task.id,
    role,
    parts: message.parts.map(toWirePart),
    metadata: message.metadata,
    extensions: [...(message.extensions ?? [])],
    referenceTaskIds: [...(message.referenceTaskIds ?? [])],
  }
}
