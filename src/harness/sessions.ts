/** Gets hold of a conversation's dsh agent: creates it, resumes it, or borrows it from the UI. */
import type { Context } from '@deepseek-ai/cordis'
import { installModelSelection, type AgentHandle } from '@deepseek-ai/dsh-agent'
import { SessionId, type SessionEvent } from '@deepseek-ai/dsh-session'
import type { OpenRequest } from '../runtime/ports.ts'
import { historyError } from './errors.ts'
import { readHistory } from './history.ts'

export interface Lease extends AgentHandle {
  readonly origin: 'created' | 'resumed' | 'borrowed'
}

export async function acquire(ctx: Context, request: OpenRequest): Promise<Lease> {
  const id = SessionId(request.binding.sessionId)
  const events = await readHistory(ctx, id, request.historyLength)
  if (!events) return { ...(await create(ctx, request)), origin: 'created' }
  try {
    return borrow(ctx, id) ?? { ...(await resume(ctx, request, events)), origin: 'resumed' }
  } catch (error) {
    // A click in the UI may have resumed it in the meantime.
    const borrowed = borrow(ctx, id)
    if (!borrowed) throw error
    return borrowed
  }
}

/** The UI keeps every session that it has opened live, and nobody else can dispose of it. */
function borrow(ctx: Context, id: SessionId): Lease | undefined {
  const agent = ctx.agents.get(id)
  return agent && { agent, dispose: () => Promise.resolve(), origin: 'borrowed' }
}

function create(ctx: Context, request: OpenRequest): Promise<AgentHandle> {
  const { sessionId, cwd, presetId } = request.binding
  const { provider, model } = ctx.agentDefaultModel.currentSelection()
  return ctx.agents.create({
    sessionId: SessionId(sessionId),
    meta: { cwd, ...(presetId === null ? {} : { agentPreset: presetId }) },
    agentOptions: { provider, model },
    setup: (agentCtx) => compose(ctx, agentCtx, request),
  })
}

/** As in the UI, a session goes on with the model that it used last, which can read all that it holds. */
async function resume(
  ctx: Context,
  request: OpenRequest,
  events: readonly SessionEvent[],
): Promise<AgentHandle> {
  const last = events.findLast((event) => event.type === 'request/header')?.data.header.config
  const { provider, model } = last ?? ctx.agentDefaultModel.currentSelection()
  const handle = await ctx.agents.resume({
    resumeSessionId: SessionId(request.binding.sessionId),
    agentOptions: { provider, model },
    setup: (agentCtx) => compose(ctx, agentCtx, request),
  })
  // Whatever was queued when the session was last live would run ahead of the next task.
  handle.agent.inbox.clear()
  return handle
}

async function compose(
  ctx: Context,
  agentCtx: Context,
  { binding, historyLength }: OpenRequest,
): Promise<void> {
  installModelSelection(agentCtx, {
    // Only the first request needs the default's effort. After it, a switch in the UI must win.
    get current() {
      return agentCtx.agent?.session.requestHeader() ? undefined : ctx.agentDefaultModel.currentSelection()
    },
    assembled: undefined,
  })
  if (binding.presetId === null) return
  try {
    const presets = ctx.get('agentPresets')
    if (!presets) throw new Error('this profile has no agent presets')
    await presets.mount(agentCtx, binding.presetId)
  } catch (error) {
    const reason = `its preset "${binding.presetId}" is gone or does not load`
    throw historyLength === null ? new Error(reason, { cause: error }) : historyError(reason, error)
  }
}
