/** Turns dsh's errors into failures that a caller may see. */
import { AGENT_UNAVAILABLE, agentUnavailable, historyUnavailable } from '../../machines/failures.ts'
import { JournalUnusable } from '../journal/errors.ts'
import { AgentError } from '../runtime/ports/agents.ts'
import { WorkspaceError } from '../workspaces/errors.ts'

const MAX_MESSAGE_LENGTH = 1000

const HOST_DETAILS: readonly (readonly [RegExp, string])[] = [
  [/\b[a-z][a-z\d+.-]*:\/\/[^\s"'<>]+/giu, '[url]'],
  [/(["'`])(?:\/|[a-z]:\\|\\\\).*?\1/giu, '[path]'],
  [/(?<![\w\]])(?:~?\/|[a-z]:\\|\\\\)[^\s"'`,;)]+/giu, '[path]'],
  [/(?<=\b(?:ENOTFOUND|EAI_AGAIN|ECONN[A-Z]+|ETIMEDOUT|E[A-Z]+UNREACH) )\S+/gu, '[address]'],
  [/\b(?:\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|(?:localhost|[\w-]+(?:\.[\w-]+)+):\d+)/gu, '[address]'],
]

/** dsh's error messages can name the host's files and the model's endpoint, which a caller must not learn. */
export function withoutHostDetails(message: string): string {
  return HOST_DETAILS.reduce(
    (text, [detail, mask]) => text.replace(detail, mask),
    message.slice(0, MAX_MESSAGE_LENGTH),
  )
}

/**
 * The system is short of a resource, or a network file system is unreachable. Neither means that a session is
 * damaged.
 */
const TEMPORARY_CODES = new Set([
  'EMFILE',
  'ENFILE',
  'ENOMEM',
  'EAGAIN',
  'EBUSY',
  'EINTR',
  'ETIMEDOUT',
  'ESTALE',
])

/** Describes the problem, if the error or one of its causes is temporary. */
function temporaryProblem(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined
  if (error instanceof JournalUnusable) return error.message
  if ('code' in error && TEMPORARY_CODES.has(String(error.code)))
    return `the host is short of resources (${String(error.code)})`
  return temporaryProblem(error instanceof AggregateError ? error.errors[0] : error.cause)
}

export function toAgentError(error: unknown): AgentError {
  if (error instanceof AgentError) return error
  if (error instanceof WorkspaceError) return new AgentError(error.failure, { cause: error })
  const problem = temporaryProblem(error)
  return new AgentError(problem ? agentUnavailable(problem) : AGENT_UNAVAILABLE, {
    cause: error,
    isTemporary: !!problem,
  })
}

export class HistoryError extends AgentError {
  readonly reason: string

  /** If the cause is temporary, it is reported in place of `reason`, so that it is never taken for damage. */
  constructor(reason: string, cause?: unknown) {
    const problem = temporaryProblem(cause)
    super(problem ? agentUnavailable(problem) : historyUnavailable(reason), { cause, isTemporary: !!problem })
    this.reason = problem ?? reason
  }
}

export function accessError(message: string): AgentError {
  return new AgentError({ code: 'ACCESS_DENIED', message })
}
