/** The panel's browser half: a plugin of dsh's page that adds an entry to its sidebar. */
import { connect } from './api.ts'
import type { PageContext } from './dsh.ts'
import { Entry } from './entry.tsx'
import { en } from './locales/en.ts'
import { zh } from './locales/zh.ts'
import { addStyles } from './styles.ts'

const SLOT = 'sidebar.footer.action'

export const name = 'a2a-node'
export const inject = ['connection', 'locale', 'sessions', 'slots']

export function apply(ctx: PageContext): void {
  const api = connect(ctx.connection.rpc)

  async function openSession(sessionId: string) {
    await api.showSession({ sessionId })
    // The page drops a session from its list when the node releases an idle agent.
    await ctx.sessions.refresh()
    ctx.sessions.open(sessionId)
  }

  ctx.effect(addStyles)
  ctx.effect(() => ctx.locale.register(name, { en, zh }))
  ctx.slots.inject(SLOT, () =>
    ctx.slots.register({ name: SLOT, id: name, locale: name, inject: () => ({ api, openSession }) }, Entry),
  )
}
