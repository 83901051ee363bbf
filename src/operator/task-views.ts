/** Tasks as the operator sees them. */
import { TaskId } from '../../machines/ids.ts'
import { describeRequest } from '../../machines/input.ts'
import { Refusal } from '../../machines/refusal.ts'
import type { Task } from '../../machines/task.ts'
import { isTerminal, type Message, type Part } from '../../machines/vocabulary.ts'
import type { Journal } from '../journal/journal.ts'
import { wholeTask } from '../runtime/whole-task.ts'
import type { TaskDetail, TaskRow } from './api.ts'

export async function findTask({ tasks }: Journal, id: string): Promise<Task> {
  const task = (await tasks.get(TaskId(id))) ?? (await tasks.byAlias(id))
  if (!task) throw noSuchTask(id)
  return task
}

export function noSuchTask(id: string): Refusal {
  return new Refusal('taskNotFound', `no task has the id ${id}`)
}

export async function taskRows(journal: Journal, tasks: readonly Task[], now: number): Promise<TaskRow[]> {
  const bound = await journal.overview.sessionsOf(tasks.map((task) => task.conversationKey))
  const sessions = Map.groupBy(bound, ({ key }) => key)
  // A reset waits until no task is open, so each task has run in one session.
  const sessionOf = (task: Task) => sessions.get(task.conversationKey)?.findLast(({ seq }) => seq < task.seq)
  return tasks.map((task) => taskRow(task, now, sessionOf(task)?.sessionId))
}

function taskRow(task: Task, now: number, sessionId?: string): TaskRow {
  const { origin, seq, history, answer, artifacts, inputRequest, ...shown } = task
  return {
    ...shown,
    sessionId,
    elapsedMs: Math.max((isTerminal(task.state) ? task.statusAt : now) - task.createdAt, 0),
    question: inputRequest && { ...inputRequest, text: describeRequest(inputRequest) },
  }
}

export async function taskContent({ tasks }: Journal, task: Task): Promise<Omit<TaskDetail, keyof TaskRow>> {
  const { answer, artifacts } = task
  const { history } = await wholeTask(tasks, { ...task, artifacts: [] })
  return {
    messages: history.map((entry) => ({
      from: entry.from,
      text: entry.from === 'caller' ? describeMessage(entry.message) : describeRequest(entry.request),
    })),
    answer,
    artifacts: artifacts.map(({ name }) => name),
  }
}

export function describeMessage({ parts }: Message): string {
  return parts.map(describePart).join('\n')
}

function describePart(part: Part): string {
  if ('text' in part) return part.text
  if ('data' in part) return JSON.stringify(part.data)
  return 'url' in part ? part.url : `[${part.filename ?? part.mediaType ?? 'file'}]`
}
