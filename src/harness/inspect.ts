/** Checks a conversation's session for the operator. It opens no agent and writes nothing. */
import type { Context } from '@deepseek-ai/cordis'
import { SessionId } from '@deepseek-ai/dsh-session'
import type { Binding } from '../../machines/vocabulary.ts'
import { HistoryError } from './errors.ts'
import { readHistory } from './sessions/history.ts'
import type { Workspaces } from './workspaces.ts'

/** Why a task could not continue this session, if it could not. */
export async function checkSession(
  ctx: Context,
  workspaces: Workspaces,
  binding: Binding,
  historyLength: number,
): Promise<string | undefined> {
  const forbidden = workspaces.whyForbidden(binding)
  if (forbidden) return forbidden
  try {
    const stored = await readHistory(ctx, SessionId(binding.sessionId), historyLength)
    const { directory, memory } = await workspaces.open(binding, stored)
    if (!(await memory.isWhole())) return `its files are not in ${directory}`
  } catch (error) {
    if (error instanceof HistoryError) return error.reason
    throw error
  }
  if (binding.presetId === null) return undefined
  const presets = (await ctx.get('agentPresets')?.list()) ?? []
  return presets.some(({ id }) => id === binding.presetId)
    ? undefined
    : `its preset "${binding.presetId}" is gone`
}
