/** The runtime's agent port, on dsh. */
import type { Context } from '@deepseek-ai/cordis'
import type { Binding } from '../../machines/vocabulary.ts'
import type { AgentId } from '../common/agents.ts'
import type { AgentHost, Placement } from '../runtime/ports/agents.ts'
import type { SharedDirectory } from '../workspaces/sharing.ts'
import { routeAgentEvents } from './agent-events.ts'
import { settingsToAdmit } from './agent-settings.ts'
import { pruneShellOutput } from './bounds/shell-output.ts'
import { Spills } from './bounds/spills.ts'
import { paceFileTools } from './bounds/file-pacing.ts'
import { boundTools } from './bounds/tools.ts'
import { Confinements } from './confine/confinements.ts'
import { createEraser } from './footprint.ts'
import { unarchive } from './compat/archive.ts'
import { runningDsh, uncacheErasedSessions } from './compat/erase-running.ts'
import { toAgentError } from './errors.ts'
import { checkSession } from './inspect.ts'
import { keepCancelCausesPlain } from './compat/cancel-causes.ts'
import { closingSignal, hostLoaded } from './compat/loading.ts'
import { checkPrivateState } from './compat/private-state.ts'
import { adaptSystemPrompts } from './system-prompt.ts'
import { mendModelCalls } from './model-calls.ts'
import { agentOpener } from './open.ts'
import type { HostOptions } from './options.ts'
import { followSubagents } from './current-task.ts'
import { followModelCalls } from './task-model-calls.ts'
import { keepTaskPolicies } from './task-policies.ts'
import { holdSteps } from './task-steps.ts'
import { Workspaces } from './workspaces.ts'

export interface DshAgentHost extends AgentHost {
  /**
   * Aborts at the first sign of a shutdown or reload, before dsh takes anything down. Stop the runtime
   * then, synchronously: a task that it started later would fail on a dying host.
   */
  readonly closing: AbortSignal
  /** What replicas must share. */
  readonly sharedDirectories: () => SharedDirectory[]
  /** Has dsh list a session in its sidebar, even one that is archived or was used long ago. */
  readonly showSession: (sessionId: string) => Promise<void>
  /** For a replica that has started: drops what dsh has cached of the sessions that were erased while it was down. */
  uncacheErased(): Promise<void>
  /** Why a task could not continue this session, if it could not. It only reads. */
  check(binding: Binding, historyLength: number): Promise<string | undefined>
}

/** Its methods wait until dsh has loaded every plugin, so the plugin's `apply` must not wait for them. */
export function createAgentHost(ctx: Context, options: HostOptions): DshAgentHost {
  const closing = closingSignal(ctx)
  const assertHostFits = checkPrivateState(ctx, options.log)
  const workspaces = new Workspaces(ctx, options)
  followSubagents(ctx)
  followModelCalls(ctx)
  keepTaskPolicies(ctx)
  mendModelCalls(ctx)
  keepCancelCausesPlain(ctx)
  adaptSystemPrompts(ctx)
  const spills = new Spills(ctx, options.dataDirectory)
  boundTools(ctx, spills)
  pruneShellOutput(ctx, options.dataDirectory)
  const confinements = new Confinements(ctx, options, workspaces, spills)
  const open = agentOpener({ ctx, options, workspaces, confinements, closing })
  const eraser = createEraser(options, runningDsh(ctx, options.dshHome))
  let loading: Promise<void> | undefined
  const loaded = () =>
    (loading ??= hostLoaded(ctx, closing).then(() => {
      // Only now, so that dsh's own plugins hear of each event before a task acts on it.
      if (closing.aborted) return
      routeAgentEvents(ctx)
      holdSteps(ctx)
      paceFileTools(ctx)
    }))

  async function placeIn(agent: AgentId, directory: () => string): Promise<Placement> {
    await loaded()
    const { preset } = settingsToAdmit(options, agent)
    return { cwd: directory(), presetId: preset ?? ctx.get('agentPresets')?.defaultId ?? null }
  }

  return {
    ...eraser,
    removeFootprint: (footprint) => loaded().then(() => eraser.removeFootprint(footprint)),
    uncacheErased: () => loaded().then(() => uncacheErasedSessions(ctx)),
    closing,
    async showSession(sessionId) {
      ctx.get('a2aNodeSidebar')?.show(sessionId)
      await unarchive(ctx, sessionId)
    },
    sharedDirectories: () => workspaces.shared,
    checkAgent: (agent) => void settingsToAdmit(options, agent),
    place: (caller, repository) => placeIn(caller.agent, () => workspaces.directoryOf(caller, repository)),
    locate: (hint, agent) => placeIn(agent, () => workspaces.find(hint)),
    async check(binding, historyLength) {
      await loaded()
      return checkSession(ctx, workspaces, binding, historyLength)
    },
    async open(request) {
      try {
        await loaded()
        closing.throwIfAborted()
        assertHostFits()
        return await open(request)
      } catch (error) {
        throw toAgentError(error)
      }
    },
  }
}
