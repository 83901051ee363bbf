/**
 * Charges each read or edit of a large file to its caller's pacing. The agent waits before its next read or model call,
 * and never before an edit, because a crash during that wait would leave the edit's outcome unknown.
 */
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { KeyedQueue } from '../../common/keyed-queue.ts'
import { resolveInside } from '../../workspaces/paths.ts'
import { taskOf } from '../current-task.ts'
import { sizeOfFile } from '../files/file-size.ts'
import { argumentOf, pathWrittenBy } from '../files/tool-arguments.ts'
import { MAX_EDITED_BYTES } from './edits.ts'

/** A file is read for the checks, read again for the edit, changed, compared and written. */
const PASSES_PER_EDIT = 5
/** However few lines it is asked for, `read` goes through the whole file to count them. */
const PASSES_PER_READ = 1

export function paceFileTools(ctx: Context): void {
  // dsh runs a step's reads side by side, so they would all begin before the first had been charged.
  const readsByTask = new KeyedQueue()
  ctx.on('tools/execute', async (exec, next) => {
    const { agent } = exec
    const task = taskOf(agent)
    if (!agent || !task) return next()
    const runCharged = async (path: unknown, passes: number) => {
      const result = await next()
      if (typeof path === 'string') task.listener.charge(passes * (await sizeOf(agent, path, result.isError)))
      return result
    }
    if (exec.name !== 'read') return runCharged(pathWrittenBy(exec), PASSES_PER_EDIT)
    return readsByTask.run(task.prompt.taskId, async () => {
      await task.listener.keepPace()
      return runCharged(argumentOf(exec, 'file_path'), PASSES_PER_READ)
    })
  })
}

async function sizeOf({ session }: Agent, path: string, hasFailed: boolean): Promise<number> {
  const directory = session.header.cwd ?? ''
  // A failed edit has read its file too. One that was refused must not tell, by its wait, how large a foreign file is.
  const location = hasFailed ? resolveInside(directory, path) : resolve(directory, path)
  return location ? Math.min((await sizeOfFile(location)) ?? 0, MAX_EDITED_BYTES) : 0
}
