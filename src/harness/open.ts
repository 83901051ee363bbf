/** Opens a conversation's agent: ends what an earlier one left running, finds its directory, and takes its session. */
import { isUnknown } from '../../machines/vocabulary.ts'
import { sessionTimeOf } from '../runtime/identity.ts'
import type { Agent, OpenRequest } from '../runtime/ports/agents.ts'
import { settingsToRun } from './agent-settings.ts'
import { LiveAgent, type HostServices } from './agent.ts'
import { Leftovers } from './continuation/leftovers.ts'
import { HistoryError } from './errors.ts'
import { WorkspaceAgent } from './files/workspace-agent.ts'
import { selectModel } from './model-selection.ts'
import { acquire } from './sessions/acquire.ts'
import type { StoredSession } from './sessions/history.ts'
import { LogFinder } from './compat/log-finder.ts'
import { UnsavedAgents } from './sessions/unsaved.ts'
import { underLease } from './shared-sessions/under-lease.ts'
import type { Workspace } from './workspaces.ts'

export function agentOpener(host: HostServices): (request: OpenRequest) => Promise<Agent> {
  const { ctx, options, workspaces, confinements, closing } = host
  const unsaved = new UnsavedAgents(ctx, closing)
  const leftovers = new Leftovers(ctx)
  const logs = new LogFinder(ctx)
  const startedAt = Date.now()

  return async (request) => {
    const { binding, caller, historyLength } = request
    if (isUnknown(binding)) throw new HistoryError('its binding file was damaged')
    const processes = await leftovers.end(request)
    if (processes > 0) options.log.warn('ended commands that had outlived dsh', { processes })

    const settings = settingsToRun(options, caller.agent)
    let workspace!: Workspace
    async function directoryFor(stored: StoredSession | undefined): Promise<string> {
      workspace = await workspaces.open(binding, stored, caller.agent)
      workspaces.assertAllowed(workspace.directory, caller)
      await workspace.enter()
      return workspace.directory
    }
    const cwd = workspaces.relocate(binding)
    // If this process chose the session's id, its log can only be under the bound directory, so no search is needed.
    const isSure =
      historyLength === null && cwd === binding.cwd && sessionTimeOf(binding.sessionId) >= startedAt
    using _guess = logs.guess(binding.sessionId, { cwd, isSure })
    const wanted = { ...request, model: selectModel(ctx, settings) }
    const held = await underLease(ctx, request, () => acquire(ctx, unsaved, wanted, directoryFor))

    return new WorkspaceAgent(await LiveAgent.adopt(host, held, request, settings), held.agent, {
      workspace,
      quota: workspaces.quotas.of(caller, workspace.directory),
      repositories: workspaces.repositories,
      repository: binding.repository,
      sandbox: () => confinements.sandboxOf(held.agent),
      closing,
      log: options.log,
    })
  }
}
