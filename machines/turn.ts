/** How an agent's turn can end. */
import type { Failure, QuestionRequest } from './vocabulary.ts'

export type TurnOutcome =
  | { readonly kind: 'completed' }
  /** The agent ended its turn to ask; the answer arrives as the next turn's message. */
  | { readonly kind: 'asked'; readonly request: QuestionRequest }
  | { readonly kind: 'failed'; readonly failure: Failure }
  /** Stopped on purpose: by the node, or by a person in the dsh UI. */
  | { readonly kind: 'stopped' }
  /** dsh unloaded the agent, or its storage is unavailable for now. Another agent may continue the work. */
  | { readonly kind: 'interrupted' }

export interface ApprovalDecision {
  readonly granted: boolean
  /** What the caller added to its "no". It is passed on to the agent. */
  readonly words?: string
  /** Nobody refused the call. A drain took the request back, and the agent may ask again. */
  readonly isPostponed?: true
}
