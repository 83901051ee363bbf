/** A peer on the hub. The hub has no cards and no cancellation, and replays nothing. */
import type { PeerReport } from '../../machines/peer-call.ts'
import { Refusal } from '../../machines/refusal.ts'
import type { TraceContext } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import type { HubEvent, HubRelay } from '../runtime/ports/peers.ts'
import { HubReader, refusalIn } from './hub-reader.ts'
import { reportOf, toWireMessage, PeerUnreachable, type Exchange, type Transport } from './transport.ts'

export function hubTransport(hub: HubRelay | undefined, nodeId: string, trace?: TraceContext): Transport {
  return {
    isOverHub: true,
    open(messageId, report) {
      if (!hub) throw new Error('it is reached through the hub, which this node is not set up to join')
      return hubExchange(hub, nodeId, messageId, report, trace)
    },
  }
}

/** The exchange also listens between tries, because a published file is broadcast only once. */
function hubExchange(
  hub: HubRelay,
  toNodeId: string,
  correlationId: string,
  report: (report: PeerReport) => void,
  trace: TraceContext | undefined,
): Exchange {
  const reader = new HubReader()

  function hear(event: HubEvent): void {
    const refusal = refusalIn(event)
    if (refusal) return report(refusal)
    report({ type: 'taskSeen', task: { taskId: event.taskId, contextId: event.contextId || undefined } })
    const outcome = reader.read(event)
    if (outcome) report({ type: 'outcome', outcome })
  }

  const stopListening = hub.onTaskEvent((event) => {
    if ((event.data?.correlationId ?? event.taskId) !== correlationId) return
    try {
      hear(event)
    } catch (error) {
      report(reportOf(error))
    }
  })

  return {
    async attempt({ message }, signal) {
      report({ type: 'connected' })
      const wire = toWireMessage(message, 'questionId')
      // The hub forwards no headers, so the trace context travels in the metadata.
      const metadata = { ...wire.metadata, ...trace }
      try {
        await hub.sendA2AMessage({ toNodeId, correlationId, message: { ...wire, metadata } })
      } catch (error) {
        throw error instanceof Refusal && error.reason === 'invalid'
          ? error
          : new PeerUnreachable(describeError(error))
      }
      if (!signal.aborted) report({ type: 'relayed' })
    },
    [Symbol.dispose]: stopListening,
  }
}
