/** Tells from a session's log whether the results of its earlier tool calls reached the agent. */
import { TOOL_OUTCOME_UNKNOWN, type SessionEvent } from '@deepseek-ai/dsh-session'
import { TOOL_ABORTED } from '@deepseek-ai/dsh-tools'
import type { PeerRequest } from '../../runtime/ports/peers.ts'

/** The error codes that dsh logs in place of a call's result, after a crash and after a stop. */
const LOST = new Set<unknown>([TOOL_OUTCOME_UNKNOWN, TOOL_ABORTED])

/** A call is identified by its place in the log, because a model may use one call id twice. */
export function callIn(
  events: readonly SessionEvent[],
  callId: string,
): Pick<PeerRequest, 'call' | 'fateOf'> {
  const call = events.findLastIndex((event) => event.type === 'tool/call' && event.data.callId === callId)
  return {
    call,
    fateOf(earlier) {
      if (earlier === undefined) return 'seen'
      const made = events[earlier]
      if (made?.type !== 'tool/call') return 'seen'
      const since = events.slice(earlier, call)
      // Calls of one step were all written before the model had read any of their results.
      if (!since.some(({ type }) => type === 'assistant/message')) return 'pending'
      const result = since.find(
        (event) => event.type === 'tool/result' && event.data.message.source.callId === made.data.callId,
      )
      return result?.type === 'tool/result' && !LOST.has(result.data.error?.code) ? 'seen' : 'lost'
    },
  }
}
