/**
 * Charges each edit of a large file to its caller's pacing. The agent waits before its next step and not before the
 * edit, because a crash during that wait would leave the edit's outcome unknown.
 */
import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import { taskOf } from '../current-task.ts'
import { WRITERS } from '../files/file-use.ts'

/** A file is read for the checks, read again for the edit, changed, compared and written. */
const PASSES_PER_EDIT = 5

export function paceEdits(ctx: Context): void {
  const waits = new WeakMap<Agent, Promise<void>>()
  ctx.on('tools/execute', async ({ agent, name, arguments: args }, next) => {
    const result = await next()
    const path: unknown = Reflect.get(Object(args), WRITERS.get(name) ?? '')
    if (!agent || result.isError || typeof path !== 'string') return result
    const file = await stat(resolve(agent.session.header.cwd ?? '', path)).catch(() => undefined)
    const wait = file && taskOf(agent)?.listener.pace(PASSES_PER_EDIT * file.size)
    if (wait) waits.set(agent, wait)
    return result
  })
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    await waits.get(agent)
    return next()
  })
}
