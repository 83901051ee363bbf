/**
 * What the plugin uses of dsh that dsh does not promise. A build can differ from the tested one of the same version,
 * and most of these would then fail silently: a save not applied, or a sandbox's files read from outside it.
 */
import type { Context } from '@deepseek-ai/cordis'
import { agentUnavailable } from '../../../machines/failures.ts'
import type { Log } from '../../common/log.ts'
import { AgentError } from '../../runtime/ports/agents.ts'
import { lackedByFileBackend } from './file-list.ts'
import { inheritedMethod, OVERRIDDEN } from './override.ts'
import { lackedByWatchers } from './settings-source.ts'
import { dshVersion } from './versions.ts'
import { lackedByRegistry } from './workspace-groups.ts'

/** For each service, the names of the members that it should have and does not. A service may be absent. */
const CHECKS: Readonly<Record<string, (service: object) => string[]>> = {
  hmr: lackedByWatchers,
  sessionProjectionCache: (cache) => ('table' in cache ? [] : ['table']),
  sessionPersistence: lackedByFileBackend,
  workspaceRegistry: lackedByRegistry,
  ...Object.fromEntries(
    Object.entries(OVERRIDDEN).map(([name, methods]) => [
      name,
      (service: object) => methods.filter((method) => !inheritedMethod(service, method)),
    ]),
  ),
}

export function describeLack(members: readonly string[]): string {
  return (
    `this build of dsh ${dshVersion} lacks ${members.join(', ')}, on which the node relies. ` +
    '`dsh-a2a-node start` brings the tested one'
  )
}

/** Checks each service as it loads, and logs what it lacks. The result throws for as long as any lacks something. */
export function checkPrivateState(ctx: Context, log: Log): () => void {
  const lacking = new Map<string, string[]>()
  for (const [name, check] of Object.entries(CHECKS)) {
    ctx.inject([name], (inner) => {
      const members = check(inner.get(name) as object).map((member) => `${name}.${member}`)
      if (members.length === 0) return
      log.error('no agent can run', { error: describeLack(members) })
      lacking.set(name, members)
      inner.effect(() => () => void lacking.delete(name))
    })
  }
  return () => {
    if (lacking.size > 0) throw new AgentError(agentUnavailable(describeLack([...lacking.values()].flat())))
  }
}
