/** Gets hold of a conversation's dsh agent: creates it, resumes it, or borrows it from the UI. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent, AgentHandle, ModelSelection } from '@deepseek-ai/dsh-agent'
import { SessionId, type SessionEvent } from '@deepseek-ai/dsh-session'
import { agentUnavailable } from '../../../machines/failures.ts'
import { AgentError, type OpenRequest } from '../../runtime/ports/agents.ts'
import { HistoryError } from '../errors.ts'
import { isMissing, readHistory, type StoredSession } from './history.ts'
import { selectFirstModel } from '../compat/first-model.ts'
import { finishMove, moveSession } from '../compat/move-session.ts'
import type { UnsavedAgents } from './unsaved.ts'

export interface HeldAgent extends AgentHandle {
  readonly isBorrowed?: true
}

interface Wanted extends OpenRequest {
  /** For a session that has not used one yet. */
  readonly model: ModelSelection
}

/** `directoryFor` says where the session is to run, which need not be where it ran last. */
export async function acquire(
  ctx: Context,
  unsaved: UnsavedAgents,
  request: Wanted,
  directoryFor: (stored: StoredSession | undefined) => Promise<string>,
): Promise<HeldAgent> {
  const id = SessionId(request.binding.sessionId)
  const read = () => readHistory(ctx, id, request.historyLength)
  const stored = await read().catch(async (error: unknown) => {
    if (isMissing(error) && (await finishMove(ctx, id))) return read()
    throw error
  })
  const events = stored?.events
  if (await unsaved.save(id, events?.length ?? 0)) return acquire(ctx, unsaved, request, directoryFor)
  const cwd = await directoryFor(stored)
  if (stored?.meta.cwd !== undefined && stored.meta.cwd !== cwd) await moveSession(ctx, stored, cwd)
  // A replica keeps nothing back: another may carry the session on from what is stored.
  const own = (handle: AgentHandle): HeldAgent =>
    request.lease ? handle : { agent: handle.agent, dispose: () => unsaved.disposeOrKeep(handle) }
  if (!events) return own(await create(ctx, request, cwd))
  try {
    return borrow(ctx, id) ?? own(await resume(ctx, request, events))
  } catch (error) {
    // A click in the UI may have resumed it in the meantime.
    const borrowed = borrow(ctx, id)
    if (borrowed) return borrowed
    throw error instanceof AgentError ? error : new HistoryError('its session could not be resumed', error)
  }
}

/** The UI keeps every session that it has opened live, and nobody else can dispose of it. */
function borrow(ctx: Context, id: SessionId): HeldAgent | undefined {
  const agent = ctx.agents.get(id)
  return agent && { agent, dispose: () => Promise.resolve(), isBorrowed: true }
}

/**
 * Removes the prompts that were queued at a crash, since a task that is still open sends its prompt again. A person's
 * prompts from the UI have an `rpcId`, and stay.
 */
export function withdrawStalePrompts({ inbox }: Agent): void {
  const stale = inbox.nextTurn.filter(({ source }) => source.kind === 'user' && !('rpcId' in source))
  for (const message of stale) inbox.remove(message.id)
}

function create(ctx: Context, request: Wanted, cwd: string): Promise<AgentHandle> {
  const { sessionId, presetId } = request.binding
  const { provider, model } = request.model
  return ctx.agents.create({
    sessionId: SessionId(sessionId),
    meta: { cwd, ...(presetId === null ? {} : { agentPreset: presetId }) },
    agentOptions: { provider, model },
    setup: (agentCtx) => compose(ctx, agentCtx, request),
  })
}

/** As in the UI, a session goes on with the model that it used last, which can read all that it holds. */
async function resume(ctx: Context, request: Wanted, events: readonly SessionEvent[]): Promise<AgentHandle> {
  const last = events.findLast((event) => event.type === 'request/header')?.data.header.config
  const { provider, model } = last ?? request.model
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
  { binding, historyLength, model }: Wanted,
): Promise<void> {
  selectFirstModel(agentCtx, model)
  if (binding.presetId === null) return
  try {
    const presets = ctx.get('agentPresets')
    if (!presets) throw new Error('this profile has no agent presets')
    await presets.mount(agentCtx, binding.presetId)
  } catch (error) {
    const reason = `its preset "${binding.presetId}" is gone or does not load`
    if (historyLength !== null) throw new HistoryError(reason, error)
    throw new AgentError(agentUnavailable(reason), { cause: error })
  }
}
