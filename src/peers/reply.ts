/** Turns the result of a call into the reply that the agent reads. No I/O. */
import type { PeerCallEnding } from '../../machines/peer-call.ts'
import type { PeerOutcome } from '../../machines/peer-conversation.ts'
import type { Part } from '../../machines/vocabulary.ts'
import type { PeerReply } from '../runtime/ports/peers.ts'
import type { AskResult } from './remote-conversation.ts'
import { PeerUnreachable } from './transport.ts'

const SAME_AGAIN = 'Sending the very same message again picks it up where it is.'

export interface Wording {
  readonly peer: string
  /** Why the wait ended, if it was given up. */
  readonly whyGivenUp: string
  /** Makes a peer's error safe to show. */
  readonly describe: (error: unknown) => string
}

/** A failure is a reply too, so that the outcomes of earlier messages are not lost with it. */
export function replyOf({ earlier, ending, isUnsent = false }: AskResult, wording: Wording): PeerReply {
  const shown = { earlier: earlier.map((outcome) => partsOf(outcome, wording)), isUnsent }
  if (ending.kind === 'outcome' && 'parts' in ending.outcome)
    return { ...shown, kind: ending.outcome.kind, parts: ending.outcome.parts }
  return { ...shown, kind: 'failure', parts: failureOf(ending, wording) }
}

function partsOf(outcome: PeerOutcome, wording: Wording): readonly Part[] {
  return 'parts' in outcome ? outcome.parts : failureOf({ kind: 'outcome', outcome }, wording)
}

function failureOf(ending: PeerCallEnding, wording: Wording): Part[] {
  return [{ text: `No answer from ${wording.peer}: ${causeOf(ending, wording)}` }]
}

function causeOf(ending: PeerCallEnding, { whyGivenUp, describe }: Wording): string {
  switch (ending.kind) {
    case 'outcome': {
      const { outcome } = ending
      const text = describe('text' in outcome ? outcome.text : '')
      return outcome.kind === 'gone'
        ? `its task no longer waits for you (${text}). Your next message starts a new one.`
        : text
    }
    case 'error': {
      const { error } = ending
      if (!(error instanceof PeerUnreachable)) return describe(error)
      const wait = error.retryAfterMs ? `It asks you to wait ${Math.ceil(error.retryAfterMs / 1000)} s. ` : ''
      return `it cannot be reached (${describe(error)}). ${wait}${SAME_AGAIN}`
    }
    case 'unacknowledged':
      return 'the hub passed the message on, but the node has not acknowledged it'
    case 'givenUp':
      return `${whyGivenUp}. ${ending.isCanceled ? 'Its task was canceled.' : `It may still be working. ${SAME_AGAIN}`}`
  }
}
