/** The runtime's agent port, on dsh. */
import type { Context } from '@deepseek-ai/cordis'
import { isUnknown, type Binding } from '../../machines/vocabulary.ts'
import { sessionTimeOf } from '../runtime/identity.ts'
import type { Agent, AgentHost, OpenRequest, Placement } from '../runtime/ports/agents.ts'
import type { SharedDirectory } from '../workspaces/sharing.ts'
import { LiveAgent } from './agent.ts'
import { Spills } from './bounds/spills.ts'
import { boundTools } from './bounds/tools.ts'
import { Confinements } from './confine/confinements.ts'
import { Leftovers } from './continuation/leftovers.ts'
import { HistoryError, toAgentError } from './errors.ts'
import { WorkspaceAgent } from './files/workspace-agent.ts'
import { checkSession } from './inspect.ts'
import { closingSignal, hostLoaded } from './loading.ts'
import { mendModelCalls } from './model-calls.ts'
import type { HostOptions } from './options.ts'
import { followSubagents } from './current-task.ts'
import { acquire } from './sessions/acquire.ts'
import type { StoredSession } from './sessions/history.ts'
import { LogFinder } from './sessions/log-finder.ts'
import { underLease } from './shared-sessions/holding.ts'
import { followModelCalls } from './task-model-calls.ts'
import { UnsavedAgents } from './sessions/unsaved.ts'
import { Workspaces, type Workspace } from './workspaces.ts'

export interface DshAgentHost extends AgentHost {
  /**
   * Aborts at the first sign of a shutdown or reload, before dsh takes anything down. Stop the runtime
   * then, synchronously: a task that it started later would fail on a dying host.
   */
  readonly closing: AbortSignal
  /** What replicas must share. */
  readonly sharedDirectories: () => SharedDirectory[]
  /** Why a task could not continue this session, if it could not. It only reads. */
  check(binding: Binding, historyLength: number): Promise<string | undefined>
}

/** Its methods wait until dsh has loaded every plugin, so the plugin's `apply` must not wait for them. */
export function createAgentHost(ctx: Context, options: HostOptions): DshAgentHost {
  const closing = closingSignal(ctx)
  const workspaces = new Workspaces(ctx, options)
  const unsaved = new UnsavedAgents(ctx, closing)
  const logs = new LogFinder(ctx)
  const startedAt = Date.now()
  const leftovers = new Leftovers(ctx)
  followSubagents(ctx)
  followModelCalls(ctx)
  mendModelCalls(ctx)
  const spills = new Spills(ctx, options.dataDirectory)
  boundTools(ctx, spills)
  const confinements = new Confinements(ctx, options, workspaces, spills)
  let loading: Promise<void> | undefined
  const loaded = () => (loading ??= hostLoaded(ctx, closing))

  async function placeIn(directory: () => string): Promise<Placement> {
    await loaded()
    return { cwd: directory(), presetId: options.agent.preset ?? ctx.get('agentPresets')?.defaultId ?? null }
  }

  async function open(request: OpenRequest): Promise<Agent> {
    const { binding, caller, historyLength } = request
    const cwd = workspaces.relocate(binding)
    const isNew =
      historyLength === null && cwd === binding.cwd && sessionTimeOf(binding.sessionId) >= startedAt
    let workspace!: Workspace
    async function directoryFor(stored: StoredSession | undefined): Promise<string> {
      workspace = await workspaces.open(binding, stored)
      workspaces.assertAllowed(workspace.directory, caller)
      await workspace.enter()
      return workspace.directory
    }
    using _guess = logs.guess(binding.sessionId, { cwd, isSure: isNew })
    const held = await underLease(ctx, request, () => acquire(ctx, unsaved, request, directoryFor))
    const agent = await LiveAgent.adopt({ ctx, options, workspaces, confinements, closing }, held, request)
    return new WorkspaceAgent(agent, held.agent, workspace, options.log)
  }

  return {
    closing,
    sharedDirectories: () => workspaces.shared,
    place: (caller) => placeIn(() => workspaces.directoryOf(caller)),
    locate: (hint) => placeIn(() => workspaces.find(hint)),
    async check(binding, historyLength) {
      await loaded()
      return checkSession(ctx, workspaces, binding, historyLength)
    },
    async open(request) {
      try {
        await loaded()
        closing.throwIfAborted()
        if (isUnknown(request.binding)) throw new HistoryError('its binding file was damaged')
        const processes = await leftovers.end(request)
        if (processes > 0) options.log.warn('ended commands that had outlived dsh', { processes })
        return await open(request)
      } catch (error) {
        throw toAgentError(error)
      }
    },
  }
}
