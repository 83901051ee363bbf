/**
 * Listens to one agent's frequent events. dsh tests each event against the listeners of all live agents, so with
 * `agent.ctx.on` every chunk of every turn would cost more for each other agent that is live. Here dsh has one
 * listener for each kind of event, which looks up that agent's listeners.
 */
import type { Context, Events } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { Session, SessionEvent } from '@deepseek-ai/dsh-session'

const AGENT_EVENTS = [
  'agent/inbox/inserted',
  'agent/inbox/claimed',
  'agent/inbox/discarded',
  'agent/status',
] as const

type Payloads = { [Name in (typeof AGENT_EVENTS)[number]]: Parameters<Events[Name]>[0] } & {
  'session/event': SessionEvent
}

export type AgentListeners = { readonly [Name in keyof Payloads]?: (payload: Payloads[Name]) => void }

const listenersOf = new WeakMap<Session, readonly AgentListeners[]>()

/** Returns the function that stops the listening. */
export function listenTo({ session }: Agent, listeners: AgentListeners): () => void {
  const others = () => (listenersOf.get(session) ?? []).filter((other) => other !== listeners)
  listenersOf.set(session, [...others(), listeners])
  return () => void listenersOf.set(session, others())
}

/** Registers dsh's one listener for each kind of event. `listenTo` hears nothing until then. */
export function routeAgentEvents(ctx: Context): void {
  function route<Name extends keyof Payloads>(session: Session, name: Name, payload: Payloads[Name]): void {
    for (const listeners of listenersOf.get(session) ?? []) {
      try {
        listeners[name]?.(payload)
      } catch (error) {
        // As in dsh, one listener's fault does not keep the event from the others.
        ctx.logger.warn(`a listener to ${name} failed: ${String(error)}`)
      }
    }
  }
  ctx.on('session/event', (session, event) => route(session, 'session/event', event))
  for (const name of AGENT_EVENTS)
    ctx.on(name, (payload: Payloads[typeof name]) => route(payload.agent.session, name, payload))
}
