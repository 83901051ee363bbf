/** Reads the large messages and artifacts that a task only refers to. Hold the result no longer than it takes to send. */
import type { BulkyArtifact, BulkyMessage } from '../../machines/bulk.ts'
import type { HistoryEntry, Task, WholeTask } from '../../machines/task.ts'
import type { Artifact, Message } from '../../machines/vocabulary.ts'
import type { TaskStore } from '../journal/journal.ts'

export type BulkReader = Pick<TaskStore, 'readMessage' | 'readArtifact'>

/** `historyLength` keeps that many of the newest messages, and the others are not read. */
export async function wholeTask(
  reader: BulkReader,
  task: Task,
  historyLength = Infinity,
): Promise<WholeTask> {
  const history: HistoryEntry<Message>[] = []
  for (const entry of task.history.slice(Math.max(0, task.history.length - historyLength))) {
    if (entry.from === 'agent') history.push(entry)
    else history.push({ ...entry, message: await wholeMessage(reader, entry.message) })
  }
  const artifacts: Artifact[] = []
  for (const artifact of task.artifacts) artifacts.push(await wholeArtifact(reader, artifact))
  return { ...task, history, artifacts }
}

export async function wholeMessage(reader: BulkReader, message: Message | BulkyMessage): Promise<Message> {
  return 'blob' in message ? reader.readMessage(message) : message
}

export async function wholeArtifact(
  reader: BulkReader,
  artifact: Artifact | BulkyArtifact,
): Promise<Artifact> {
  return 'blob' in artifact ? reader.readArtifact(artifact) : artifact
}
