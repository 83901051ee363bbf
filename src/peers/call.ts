/** Runs the machine of one call to a peer, with a transport for its requests. */
import { addAbortListener } from 'node:events'
import { createActor, fromCallback, fromPromise, toPromise, type Actor } from 'xstate'
import { peerCallMachine, type PeerCallContext } from '../../machines/peer-call.ts'
import type { PeerMessage } from '../../machines/peer-conversation.ts'
import { asXStateClock, type Clock } from '../common/clock.ts'
import { reportOf, type Transport } from './transport.ts'

export interface CallOptions {
  readonly transport: Transport
  readonly clock: Clock
  readonly deadline: number
  /** The caller has stopped waiting, or its time is up. */
  readonly givingUp: AbortSignal
  /** Whether the wait ended because the turn was interrupted. The peer's task is then left running. */
  readonly wasInterrupted?: () => boolean
  readonly closing: AbortSignal
  /** The peer has named the message's task. */
  readonly onTask: (message: PeerMessage) => void
  /** Resolves to whether there was a task to cancel, and it was canceled. Never rejects. */
  readonly cancel: () => Promise<boolean>
}

export async function runCall(
  message: PeerMessage,
  { transport, clock, deadline, givingUp, wasInterrupted, closing, onTask, cancel }: CallOptions,
): Promise<Pick<PeerCallContext, 'message' | 'ending'>> {
  using exchange = transport.open(message.messageId, (report) => send(report))
  const machine = peerCallMachine.provide({
    actors: {
      attempt: fromCallback(() => {
        const dropped = new AbortController()
        exchange.attempt(actor.getSnapshot().context, dropped.signal).catch((error: unknown) => {
          if (!dropped.signal.aborted) send(reportOf(error))
        })
        return () => dropped.abort()
      }),
      cancel: fromPromise(cancel),
    },
    actions: { storeTask: ({ context }) => onTask(context.message) },
  })
  const actor: Actor<typeof machine> = createActor(machine, {
    clock: asXStateClock(clock),
    input: { message, deadline, isOverHub: transport.isOverHub, elapsed: () => clock.elapsed() },
  })
  const send: typeof actor.send = (event) => {
    if (actor.getSnapshot().status === 'active') actor.send(event)
  }
  using _givingUp = addAbortListener(givingUp, () => send({ type: wasInterrupted?.() ? 'close' : 'giveUp' }))
  using _closing = addAbortListener(closing, () => send({ type: 'close' }))
  await toPromise(actor.start())
  return actor.getSnapshot().context
}
