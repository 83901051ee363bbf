/** The errors that the door returns, with their code in each protocol binding. */
import { A2A_ERROR_DOMAIN, ERROR_INFO_TYPE } from '@a2a-js/sdk/errors'
import { Refusal, type RefusalReason } from '../../../machines/refusal.ts'
import { describeError } from '../../common/errors.ts'
import type { Log } from '../../common/log.ts'
import { unavailable } from '../../runtime/errors.ts'

/** The JSON-RPC code for errors that A2A does not define. A2A reserves every other server error code. */
const SERVER_ERROR = -32000

/** By the `reason` of the error's `google.rpc.ErrorInfo`. `status` is a `google.rpc.Code`. */
const KINDS = {
  PARSE_ERROR: { code: -32700, http: 400, status: 'INVALID_ARGUMENT' },
  INVALID_REQUEST: { code: -32600, http: 400, status: 'INVALID_ARGUMENT' },
  METHOD_NOT_FOUND: { code: -32601, http: 404, status: 'NOT_FOUND' },
  INVALID_PARAMS: { code: -32602, http: 400, status: 'INVALID_ARGUMENT' },
  INTERNAL_ERROR: { code: -32603, http: 500, status: 'INTERNAL' },
  TASK_NOT_FOUND: { code: -32001, http: 404, status: 'NOT_FOUND' },
  TASK_NOT_CANCELABLE: { code: -32002, http: 400, status: 'FAILED_PRECONDITION' },
  UNSUPPORTED_OPERATION: { code: -32004, http: 400, status: 'FAILED_PRECONDITION' },
  CONTENT_TYPE_NOT_SUPPORTED: { code: -32005, http: 400, status: 'INVALID_ARGUMENT' },
  VERSION_NOT_SUPPORTED: { code: -32009, http: 400, status: 'FAILED_PRECONDITION' },
  UNAUTHENTICATED: { code: SERVER_ERROR, http: 401, status: 'UNAUTHENTICATED' },
  PERMISSION_DENIED: { code: SERVER_ERROR, http: 403, status: 'PERMISSION_DENIED' },
  AGENT_NOT_FOUND: { code: SERVER_ERROR, http: 404, status: 'NOT_FOUND' },
  REQUEST_TOO_LARGE: { code: SERVER_ERROR, http: 413, status: 'RESOURCE_EXHAUSTED' },
  LIMIT_REACHED: { code: SERVER_ERROR, http: 429, status: 'RESOURCE_EXHAUSTED' },
  UNAVAILABLE: { code: SERVER_ERROR, http: 503, status: 'UNAVAILABLE' },
} as const

type Reason = keyof typeof KINDS

const REFUSALS: Record<RefusalReason, Reason> = {
  invalid: 'INVALID_PARAMS',
  taskNotFound: 'TASK_NOT_FOUND',
  wrongState: 'UNSUPPORTED_OPERATION',
  staleAnswer: 'INVALID_PARAMS',
  answerExpected: 'UNAVAILABLE',
  messageIdReused: 'INVALID_PARAMS',
  queueFull: 'LIMIT_REACHED',
  overBudget: 'LIMIT_REACHED',
  unavailable: 'UNAVAILABLE',
}

/** An error for the caller. Its message must name no path and no secret. */
export class Fault extends Error {
  readonly reason: Reason
  readonly kind: Omit<(typeof KINDS)[Reason], 'http'> & { readonly http: number }
  readonly retryAfterMs: number

  constructor(reason: Reason, message: string, options: { http?: number; retryAfterMs?: number } = {}) {
    super(message)
    this.retryAfterMs = options.retryAfterMs ?? 1000
    this.reason = reason
    this.kind = { ...KINDS[reason], http: options.http ?? KINDS[reason].http }
  }

  get details() {
    return [{ '@type': ERROR_INFO_TYPE, reason: this.reason, domain: A2A_ERROR_DOMAIN }]
  }

  /** JSON-RPC answers with 200, except where proxies and retry logic need to see the status. */
  get jsonRpcHttpStatus(): number {
    return this.kind.code === SERVER_ERROR ? this.kind.http : 200
  }
}

export function invalid(message: string): Fault {
  return new Fault('INVALID_PARAMS', message)
}

/**
 * For a call whose signal has aborted. If the client is still there to receive this, it is the door that is
 * closing.
 */
export function interrupted(): Fault {
  return new Fault('UNAVAILABLE', 'the node is stopping. The task is stored: ask again once the node is back')
}

/** Converts any error to a `Fault`. The text of an unexpected error is logged, and never sent to the caller. */
export function toFault(error: unknown, log: Log): Fault {
  if (error instanceof Fault) return error
  if (error instanceof Refusal)
    return new Fault(REFUSALS[error.reason], error.message, { retryAfterMs: error.retryAfterMs })
  log.error('an A2A request failed', { error: describeError(error) })
  return new Fault('INTERNAL_ERROR', "the request failed. The node's log has the cause")
}

/** For a read or write that goes to the journal without passing through a runtime command. */
export function storageFailed(error: unknown): never {
  throw unavailable(error)
}
