/** The operator as a caller. dsh's web port has no login, so only the command line can open a task. */
import { nanoid } from 'nanoid'
import type { Task } from '../../machines/task.ts'
import { OPERATOR, type Core } from './core.ts'
import * as requests from './requests.ts'
import { findTask } from './task-views.ts'

/** The next piece of an answer. With `replace`, the pieces before it are withdrawn. */
export interface AnswerPiece {
  readonly text: string
  readonly replace: boolean
}

export interface AnswerListener {
  readonly signal?: AbortSignal
  /** Resolves once the piece has been passed on. */
  hear(piece: AnswerPiece): Promise<void> | void
}

export interface Sending {
  /** Opens a task as the operator. */
  send(request: { text: string; contextId?: string }): Promise<{ taskId: string; contextId: string }>
  /** Passes on a task's answer as it is written, until the task ends or needs input. */
  watch(request: { taskId: string }, listener: AnswerListener): Promise<void>
}

export function createSending(core: Core): Sending {
  return {
    async send(request) {
      const { text, contextId } = requests.sendRequest(request)
      const message = { messageId: nanoid(), parts: [{ text }] }
      const { task } = await core.submit({ caller: OPERATOR, contextId, message })
      return { taskId: task.id, contextId: task.contextId }
    },
    watch: async (request, listener) =>
      watch(core, await findTask(core.journal, requests.taskRequest(request).taskId), listener),
  }
}

async function watch(core: Core, from: Task, listener: AnswerListener): Promise<void> {
  await listener.hear({ text: from.answer, replace: true })
  if (from.state === 'input-required') return
  for await (const { fact, task } of core.follow(from, listener.signal)) {
    if (fact.type === 'answerWritten') await listener.hear({ text: fact.text, replace: fact.replace })
    if (task.state === 'input-required') return
  }
}
