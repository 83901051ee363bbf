/** Charges what a confined agent writes to its caller's quota. */
import { relative, sep } from 'node:path'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import type { Failure } from '../../../machines/vocabulary.ts'
import { WorkspaceError } from '../../workspaces/errors.ts'
import { resolveInside } from '../../workspaces/paths.ts'
import { BLOCK_BYTES, type Quota } from '../../workspaces/quota.ts'
import { sizeOfFile } from './file-size.ts'
import { argumentOf, pathWrittenBy } from './tool-arguments.ts'

/** An agent that goes on regardless would fill its session, and so the disk, with the writes that were refused. */
const MAX_REFUSALS_IN_A_ROW = 3

const quotas = new WeakMap<Agent, Quota>()

/** An agent keeps its quota after the conversation has released it, because a background job may still write. */
export function quotaOf(agent: Agent): Quota | undefined {
  return quotas.get(agent)
}

/** Returns a function that stops the charging. `giveUp` is called when the agent goes on writing past its quota. */
export function chargeWrites(
  agent: Agent,
  quota: Quota,
  directory: string,
  giveUp: (failure: Failure) => void,
) {
  quotas.set(agent, quota)
  let refusals = 0
  return agent.ctx.on('tools/execute', async (exec, next) => {
    if (exec.name === 'bash') return next().finally(() => quota.noteChange())
    const path = pathWrittenBy(exec)
    const location = path !== undefined && resolveInside(directory, path)
    if (!location) return next()
    const size = await sizeOfFile(location)
    const growth = growthOf(exec, relative(directory, location), size)
    // The growth of a `replace_all` cannot be told from its arguments. It needs some room, and the rest is charged afterwards.
    const isReplacingAll = argumentOf(exec, 'replace_all') === true
    const bytes = isReplacingAll ? Math.max(growth, 1) : growth
    try {
      if (bytes > 0) await quota.reserve(bytes)
    } catch (error) {
      if (error instanceof WorkspaceError && ++refusals % MAX_REFUSALS_IN_A_ROW === 0) giveUp(error.failure)
      throw error
    }
    if (bytes > 0) refusals = 0
    if (!isReplacingAll) return next()
    return next().finally(async () => {
      const rest = ((await sizeOfFile(location)) ?? 0) - (size ?? 0) - bytes
      if (rest > 0) await quota.charge(rest)
    })
  })
}

/** Roughly how many bytes the call adds to the directory. It is negative for a call that shrinks a file. */
function growthOf(exec: ToolExecution, relativePath: string, size: number | undefined): number {
  const sizeOf = (...names: string[]) =>
    names.map((name) => argumentOf(exec, name)).reduce<number>((sum, text) => sum + byteLength(text), 0)
  const isWhole = exec.name === 'write' || argumentOf(exec, 'command') === 'create'
  if (!isWhole) return sizeOf('new_string', 'new_str') - sizeOf('old_string', 'old_str')
  // A new file may need every directory on its way.
  const overhead = size === undefined ? relativePath.split(sep).length * BLOCK_BYTES : -size
  return sizeOf('content', 'file_text') + overhead
}

function byteLength(text: unknown): number {
  return typeof text === 'string' ? Buffer.byteLength(text) : 0
}
