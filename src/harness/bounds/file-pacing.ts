/**
 * Charges each read or edit of a large file to its caller's pacing. The agent waits before its next model call and not
 * before the edit, because a crash during that wait would leave the edit's outcome unknown.
 */
import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import { resolveInside } from '../../workspaces/paths.ts'
import { taskOf } from '../current-task.ts'
import { argumentOf, pathWrittenBy } from '../files/tool-arguments.ts'
import { MAX_EDITED_BYTES } from './edits.ts'

/** A file is read for the checks, read again for the edit, changed, compared and written. */
const PASSES_PER_EDIT = 5

export function paceFileTools(ctx: Context): void {
  ctx.on('tools/execute', async (exec, next) => {
    const result = await next()
    const { agent } = exec
    // However few lines it is asked for, `read` goes through the whole file to count them.
    const [path, passes] =
      exec.name === 'read' ? [argumentOf(exec, 'file_path'), 1] : [pathWrittenBy(exec), PASSES_PER_EDIT]
    if (!agent || typeof path !== 'string') return result
    const directory = agent.session.header.cwd ?? ''
    // A failed edit has read its file too. One that was refused must not tell, by its wait, how large a foreign file is.
    const location = result.isError ? resolveInside(directory, path) : resolve(directory, path)
    const file = location && (await stat(location).catch(() => undefined))
    if (file) taskOf(agent)?.listener.charge(passes * Math.min(file.size, MAX_EDITED_BYTES))
    return result
  })
}
