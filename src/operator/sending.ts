/**
 * Lets the operator send a task and follow it. dsh's web port has no login, so only the command line can open
 * a task.
 */
import { nanoid } from 'nanoid'
import type { Task } from '../../machines/task.ts'
import type { Json, RepositoryChoice } from '../../machines/vocabulary.ts'
import { agentNamed } from '../common/agents.ts'
import { piecesOf, type FilePiece } from './artifact-files.ts'
import { admitSchema } from '../runtime/output/schema.ts'
import { wholeArtifact } from '../runtime/whole-task.ts'
import { OPERATOR, type Core } from './core.ts'
import * as requests from './requests.ts'
import { findTask } from './task-views.ts'

/** The next piece of an answer. With `replace`, the pieces before it are withdrawn. */
export interface AnswerPiece {
  readonly text: string
  readonly replace: boolean
}

export interface PieceListener<Piece> {
  readonly signal?: AbortSignal
  /** Resolves once the piece has been passed on. */
  hear(piece: Piece): Promise<void> | void
}

export interface AttachedFile {
  readonly filename: string
  readonly mediaType: string
  /** In base64. */
  readonly raw: string
}

export interface Sending {
  /** Opens a task as the operator. */
  send(request: {
    text: string
    files?: readonly AttachedFile[]
    contextId?: string
    agent?: string
    repository?: RepositoryChoice
    outputSchema?: Json
  }): Promise<{ taskId: string; contextId: string }>
  /** Passes on a task's answer as it is written, until the task ends or needs input. */
  watch(request: { taskId: string }, listener: PieceListener<AnswerPiece>): Promise<void>
  /** Passes on the files that a task has published. */
  download(request: { taskId: string }, listener: PieceListener<FilePiece>): Promise<void>
}

export function createSending(core: Core): Sending {
  return {
    async send(request) {
      const { text, files, contextId, agent, repository, outputSchema } = requests.sendRequest(request)
      const caller = { ...OPERATOR, agent: agentNamed(agent) }
      if (outputSchema !== undefined) await admitSchema(outputSchema, caller, 'the schema')
      const metadata = outputSchema === undefined ? undefined : { outputSchema }
      const message = { messageId: nanoid(), parts: [{ text }, ...files], metadata }
      const { task } = await core.submit({ caller, contextId, message, conditions: { repository } })
      return { taskId: task.id, contextId: task.contextId }
    },
    watch: async (request, listener) =>
      watch(core, await findTask(core.journal, requests.taskRequest(request).taskId), listener),
    async download(request, listener) {
      const { artifacts } = await findTask(core.journal, requests.taskRequest(request).taskId)
      for (const stored of artifacts) {
        const artifact = await wholeArtifact(core.journal.tasks, stored)
        for await (const piece of piecesOf(core.tasks, artifact)) await listener.hear(piece)
      }
    },
  }
}

async function watch(core: Core, from: Task, listener: PieceListener<AnswerPiece>): Promise<void> {
  await listener.hear({ text: from.answer, replace: true })
  if (from.state === 'input-required') return
  for await (const { fact, task } of core.follow(from, listener.signal)) {
    if (fact.type === 'answerWritten') await listener.hear({ text: fact.text, replace: fact.replace })
    if (task.state === 'input-required') return
  }
}
