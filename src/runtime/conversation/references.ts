/** Adds to a prompt the results of the earlier tasks that its message names in `referenceTaskIds`. */
import { TaskId } from '../../../machines/ids.ts'
import type { WholeTask } from '../../../machines/task.ts'
import {
  isTerminal,
  ownerOf,
  withFilesAs,
  type Caller,
  type Message,
  type Part,
  type StoredFile,
} from '../../../machines/vocabulary.ts'
import type { TaskStore } from '../../journal/journal.ts'
import { isStorableId } from '../identity.ts'
import { wholeTask, type BulkReader } from '../whole-task.ts'

export const MAX_REFERENCES = 32
/** Once the results add up to this many bytes, no further task is read. */
const MAX_RESULT_BYTES = 8 * 1024 * 1024

/** The distinct, well-formed task ids that the message refers to, in its order. */
export function referencesOf({ referenceTaskIds }: Message): TaskId[] {
  return [...new Set(referenceTaskIds)].filter(isStorableId).map(TaskId)
}

/** Only the caller's own finished tasks count. Another caller's task is skipped as if it did not exist. */
export async function withReferencedResults(
  message: Message,
  caller: Caller,
  tasks: Pick<TaskStore, 'get'> & BulkReader,
): Promise<Message> {
  const ids = referencesOf(message)
  const parts = [...message.parts]
  let bytes = 0
  for (const [index, id] of ids.entries()) {
    if (index === MAX_REFERENCES || bytes > MAX_RESULT_BYTES) {
      parts.push({ text: `[The message refers to ${ids.length - index} more tasks, too much to show]` })
      break
    }
    const task = await tasks.get(id, ownerOf(caller))
    if (!task || !isTerminal(task.state)) continue
    const result = resultOf(await wholeTask(tasks, task, 0))
    bytes += Buffer.byteLength(JSON.stringify(result))
    parts.push(...result)
  }
  return { ...message, parts }
}

function resultOf({ id, state, failure, answer, artifacts }: WholeTask): Part[] {
  const ending = failure ? `${state}: ${failure.message}` : state
  return [
    { text: `\n[The message refers to the earlier task ${id} (${ending}). Its result follows]` },
    ...(answer ? [{ text: answer }] : []),
    ...artifacts.flatMap((artifact) => [
      { text: `[Its artifact ${JSON.stringify(artifact.name)}]` },
      ...withFilesAs(mention, artifact).parts,
    ]),
  ]
}

function mention({ filename, blob }: StoredFile): Part {
  return { text: `[File ${JSON.stringify(filename)} of ${blob.bytes} bytes, too large to pass on]` }
}
