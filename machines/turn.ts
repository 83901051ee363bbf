/** How an agent's turn can end. */
import type { Failure, QuestionRequest, Usage } from './vocabulary.ts'

export type TurnOutcome = { readonly usage?: Usage } & (
  | { readonly kind: 'completed' }
  /** The agent ended its turn to ask; the answer arrives as the next turn's message. */
  | { readonly kind: 'asked'; readonly request: QuestionRequest }
  | { readonly kind: 'failed'; readonly failure: Failure }
  /** Stopped on purpose: by the node, or by a person in the dsh UI. */
  | { readonly kind: 'stopped' }
  /** The host took the agent away, so there is nothing left to flush. */
  | { readonly kind: 'interrupted' }
)
