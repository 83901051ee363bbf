/** Reads an outcome from the A2A SDK's types. Pure. */
import { Role, TaskState, type Message, type Task, type TaskStatus } from '@a2a-js/sdk'
import { z } from 'zod'
import { textOf, type Part } from '../../machines/vocabulary.ts'
import { fromWireParts } from '../common/a2a-wire.ts'
import { joinText, type Outcome } from './transport.ts'

const FAILURES: Partial<Record<TaskState, string>> = {
  [TaskState.TASK_STATE_FAILED]: 'its task failed',
  [TaskState.TASK_STATE_CANCELED]: 'its task was canceled',
  [TaskState.TASK_STATE_REJECTED]: 'it rejected the task',
  [TaskState.TASK_STATE_AUTH_REQUIRED]: 'it needs further authorization',
}

/** How a node like this one identifies its question, so that an answer cannot land on a later one. */
const inputRequest = z.object({ data: z.object({ kind: z.enum(['question', 'approval']), id: z.string() }) })

export function isSettled({ state }: TaskStatus): boolean {
  return (
    state === TaskState.TASK_STATE_COMPLETED ||
    state === TaskState.TASK_STATE_INPUT_REQUIRED ||
    state in FAILURES
  )
}

export function outcomeOfMessage({ parts, contextId }: Message): Outcome {
  return { kind: 'answer', parts: fromWireParts(parts), contextId: contextId || undefined }
}

export function outcomeOfTask(task: Task): Outcome | undefined {
  const { status } = task
  if (!status || !isSettled(status)) return undefined
  const said = fromWireParts(status.message?.parts)
  const failure = FAILURES[status.state]
  if (failure) return { kind: 'failure', text: [failure, textOf({ parts: said })].filter(Boolean).join(': ') }
  if (status.state === TaskState.TASK_STATE_COMPLETED) return { kind: 'answer', parts: answerOf(task, said) }
  const id = said.map((part) => inputRequest.safeParse(part).data?.data.id).find(Boolean)
  const parts = said.length > 0 ? said : answerOf(task, said)
  return { kind: 'question', parts, question: { taskId: task.id, id } }
}

/** Results belong in artifacts, but servers also put them in the status, or only in the history. */
function answerOf({ artifacts, history }: Task, said: readonly Part[]): Part[] {
  const results = artifacts.flatMap(({ parts }) => joinText(fromWireParts(parts)))
  const text = textOf({ parts: results })
  const parts = [...results, ...said.filter((part) => !('text' in part && part.text === text))]
  const last = history.at(-1)
  return parts.length === 0 && last?.role === Role.ROLE_AGENT ? fromWireParts(last.parts) : parts
}
