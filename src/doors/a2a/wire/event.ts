/** Converts facts to the A2A events that streams and webhooks send. */
import type { StreamResponse } from '@a2a-js/sdk'
import { isInternal, type AnswerWritten } from '../../../../machines/facts.ts'
import type { Task, TaskUpdate } from '../../../../machines/task.ts'
import type { Artifact, Part } from '../../../../machines/vocabulary.ts'
import { wholeArtifact } from '../../../runtime/whole-task.ts'
import {
  answerArtifact,
  metadataOf,
  toWireArtifact,
  toWireStatus,
  toWireTask,
  withLinks,
  type ContentReader,
} from './task.ts'

export async function snapshotEvent(
  reader: ContentReader,
  task: Task,
  historyLength?: number,
): Promise<StreamResponse> {
  return { payload: { $case: 'task', value: await toWireTask(reader, task, historyLength) } }
}

/**
 * A copy of the task without its content. Later events only need to know whether it has a history, an answer
 * and artifacts.
 */
export function outlineOf(task: Task): Task {
  return {
    ...task,
    history: task.history.length > 0 ? [{ from: 'caller', message: { messageId: '', parts: [] } }] : [],
    answer: task.answer && '…',
    artifacts: task.artifacts.length > 0 ? [answerArtifact('')] : [],
  }
}

/** The event that takes a client from `before` to the task after the fact. Some facts need none. */
export async function toEvent(
  reader: ContentReader,
  { fact, task }: TaskUpdate,
  before: Task,
): Promise<StreamResponse | undefined> {
  if (isInternal(fact)) return undefined
  switch (fact.type) {
    case 'taskAccepted':
    case 'usageRecorded':
      return undefined
    case 'todosWritten':
    case 'jobsChanged':
      // The next status update carries the to-do list and the jobs in its metadata.
      return undefined
    case 'messageReceived':
      return before.history.length === 0 ? snapshotEvent(reader, task) : undefined
    case 'answerWritten':
      return answerEvent(fact, before)
    case 'artifactPublished':
      return artifactEvent(task, withLinks(reader, task, await wholeArtifact(reader, fact.artifact)), {
        append: false,
        lastChunk: true,
      })
    case 'taskHeld':
    case 'workStarted':
    case 'toolCalled':
    case 'toolReturned':
    case 'inputRequested':
    case 'inputResolved':
    case 'taskEnded':
      return statusEvent(task)
  }
}

/**
 * Some clients concatenate every chunk, even one that should replace the text. This event precedes a replacing
 * chunk, and gives those clients a paragraph break. Other clients overwrite it at once.
 */
export function separatorBefore({ fact }: TaskUpdate, before: Task): StreamResponse | undefined {
  if (fact.type !== 'answerWritten' || !fact.replace || before.answer === '' || before.answerIsJson)
    return undefined
  return artifactEvent(before, answerArtifact('\n\n'), { append: true, lastChunk: false })
}

function answerEvent(
  { text, replace, last, isJson }: AnswerWritten,
  before: Task,
): StreamResponse | undefined {
  const exists = before.answer !== ''
  if (!exists && text === '') return undefined
  return artifactEvent(before, answerArtifact(text, isJson), { append: exists && !replace, lastChunk: last })
}

function artifactEvent(
  { id: taskId, contextId }: Task,
  artifact: Artifact<Part>,
  chunk: { append: boolean; lastChunk: boolean },
): StreamResponse {
  const value = { taskId, contextId, artifact: toWireArtifact(artifact), ...chunk, metadata: undefined }
  return { payload: { $case: 'artifactUpdate', value } }
}

function statusEvent(task: Task): StreamResponse {
  const { id: taskId, contextId } = task
  const value = { taskId, contextId, status: toWireStatus(task), metadata: metadataOf(task) }
  return { payload: { $case: 'statusUpdate', value } }
}
