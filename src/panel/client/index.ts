/** The panel's browser half: a plugin of dsh's page that adds an entry to its sidebar, and tasks' requests to its chat. */
import { connect } from './api.ts'
import { OpenRequest } from './chat/open-request.tsx'
import { keepReleasedSessions } from './chat/released-sessions.ts'
import type { PageContext } from './dsh.ts'
import { Entry } from './entry.tsx'
import { en } from './locales/en.ts'
import { zh } from './locales/zh.ts'
import { addStyles } from './styles.ts'

const SIDEBAR = 'sidebar.footer.action'
const ABOVE_COMPOSER = 'conversation.input.dock'

export const name = 'a2a-node'
export const inject = ['connection', 'conversation', 'locale', 'sessions', 'slots', 'workspaces']

export function apply(ctx: PageContext): void {
  const api = connect(ctx.connection.rpc)

  async function openSession(sessionId: string) {
    await api.showSession({ sessionId })
    await Promise.all([ctx.sessions.refresh(), ctx.workspaces.refresh()])
    ctx.sessions.open(sessionId)
  }

  ctx.effect(addStyles)
  ctx.effect(() => ctx.locale.register(name, { en, zh }))
  ctx.effect(() => keepReleasedSessions(ctx.sessions, api))
  const entry = { id: name, locale: name, inject: () => ({ api, openSession, composer: ctx.conversation }) }
  ctx.slots.inject(SIDEBAR, () => ctx.slots.register({ name: SIDEBAR, ...entry }, Entry))
  ctx.slots.inject(ABOVE_COMPOSER, () => ctx.slots.register({ name: ABOVE_COMPOSER, ...entry }, OpenRequest))
}
