/** The artifact with which a task hands back what it has changed in a checkout. */
import { dirname } from 'node:path'
import { describeError } from '../../common/errors.ts'
import { AgentError } from '../../runtime/ports/agents.ts'
import type { Quota } from '../../workspaces/quota.ts'
import { startProgram } from '../../workspaces/repositories/git.ts'
import { PATCH_NAME, writePatch, type StartInCheckout } from '../../workspaces/repositories/patch.ts'
import type { Sandbox } from '../../workspaces/sandbox/sandboxes.ts'
import { withoutHostDetails } from '../errors.ts'
import { publishFile, type Publisher } from './artifacts.ts'

export interface ChangesRequest {
  readonly directory: string
  readonly quota: Quota | undefined
  /**
   * The agent's sandbox, if it has one. git runs in it, because a job could swap a directory for a link while git
   * reads it.
   */
  readonly sandbox: Sandbox | undefined
  readonly signal: AbortSignal
}

/** Does nothing if the task has changed no file, or if it published this very patch before a crash. */
export async function publishChanges(
  task: Publisher,
  { directory, quota, sandbox, signal }: ChangesRequest,
): Promise<void> {
  const { prompt } = task
  const start: StartInCheckout = (argv, base) =>
    sandbox?.spawn(argv, { signal, readOnlyPaths: [base], onlyReads: true }) ??
    startProgram(argv, { signal, cwd: directory })
  try {
    const patch = await writePatch(directory, prompt.taskId, start)
    const artifactId = `changes-${patch?.digest.slice(0, 16)}`
    if (!patch || prompt.published?.artifactIds.includes(artifactId)) return
    const description = 'All that this conversation has changed since its checkout, for git apply.'
    const file = { root: dirname(patch.path), path: PATCH_NAME, mediaType: 'text/x-diff', quota, signal }
    await publishFile(task, { artifactId, name: PATCH_NAME, description }, file)
  } catch (error) {
    const message = `PATCH_UNAVAILABLE: the changes are kept, but ${PATCH_NAME} could not be made: ${withoutHostDetails(describeError(error))}`
    throw new AgentError({ code: 'PATCH_UNAVAILABLE', message }, { cause: error })
  }
}
