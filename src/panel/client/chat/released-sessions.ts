/**
 * When the node releases an agent, dsh tells its page that the session was removed. The page would drop the session
 * from its list, leave its chat and lock its composer until a reload. But the session is still stored, and dsh resumes
 * it at the next message, so the page is told only that the session has stopped running.
 */
import type { PanelApi } from '../../wire.ts'
import type { Sessions } from '../dsh.ts'
import { wrapMethod } from './wrap-method.ts'

/** On a busy node, the sessions that are released within this time share one reload of the list. */
const RELIST_DELAY_MS = 5000

export function keepReleasedSessions(sessions: Sessions, api: PanelApi): () => void {
  let timer: number | undefined

  /** Drops the sessions that were erased, or are no longer among the latest. The open chat counts as in use. */
  async function relist() {
    timer = undefined
    const { current } = sessions.list.getSnapshot()
    if (current) await api.showSession({ sessionId: current })
    await sessions.refresh()
  }

  const unwrap = wrapMethod(sessions, 'handleHostEnvelope', (handle) => (envelope) => {
    const { type, sessionId = '' } = envelope.payload
    const removed = type === 'host/session-removed' ? sessions.list.getSnapshot().byId[sessionId] : undefined
    // A blank session may never have been stored, and the page keeps a subagent's session by itself.
    if (!removed || removed.blank || removed.origin === 'subagent') return handle(envelope)
    handle({ ...envelope, payload: { type: 'host/session-status', sessionId, running: false } })
    timer ??= window.setTimeout(
      () => void relist().catch(() => 'the node is reopening, and its next release tries again'),
      RELIST_DELAY_MS,
    )
  })
  return () => {
    window.clearTimeout(timer)
    unwrap()
  }
}
