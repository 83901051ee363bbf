/** Turns dsh's errors into failures that a caller may see. */
import { AGENT_UNAVAILABLE, historyUnavailable } from '../../machines/failures.ts'
import type { Failure } from '../../machines/vocabulary.ts'
import { AgentError } from '../runtime/ports/agents.ts'

const MAX_MESSAGE_LENGTH = 1000

const HOST_DETAILS: readonly (readonly [RegExp, string])[] = [
  [/\b[a-z][a-z\d+.-]*:\/\/[^\s"'<>]+/giu, '[url]'],
  [/(["'`])(?:\/|[a-z]:\\|\\\\).*?\1/giu, '[path]'],
  [/(?<![\w\]])(?:~?\/|[a-z]:\\|\\\\)[^\s"'`,;)]+/giu, '[path]'],
  [/(?<=\b(?:ENOTFOUND|EAI_AGAIN|ECONN[A-Z]+|ETIMEDOUT|E[A-Z]+UNREACH) )\S+/gu, '[address]'],
  [/\b(?:\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|(?:localhost|[\w-]+(?:\.[\w-]+)+):\d+)/gu, '[address]'],
]

/** dsh's messages name files of the host and the model's endpoint. */
export function withoutHostDetails(message: string): string {
  return HOST_DETAILS.reduce(
    (text, [detail, mask]) => text.replace(detail, mask),
    message.slice(0, MAX_MESSAGE_LENGTH),
  )
}

export function failureOf(error: unknown): Failure {
  return error instanceof AgentError ? error.failure : AGENT_UNAVAILABLE
}

export class HistoryError extends AgentError {
  readonly reason: string

  constructor(reason: string, cause?: unknown) {
    super(historyUnavailable(reason), { cause })
    this.reason = reason
  }
}

export function accessError(message: string): AgentError {
  return new AgentError({ code: 'ACCESS_DENIED', message })
}
