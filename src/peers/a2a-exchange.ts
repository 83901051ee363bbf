/** The requests for one message to an A2A peer: a send or a subscription, followed by a `GetTask`. */
import { GetTaskRequest, SendMessageRequest, SubscribeToTaskRequest } from '@a2a-js/sdk'
import type { StreamResponse } from '@a2a-js/sdk'
import type { Client } from '@a2a-js/sdk/client'
import { RequestMalformedError, TaskNotFoundError, UnsupportedOperationError } from '@a2a-js/sdk/errors'
import type { PeerCallContext, PeerReport } from '../../machines/peer-call.ts'
import type { PeerMessage } from '../../machines/peer-conversation.ts'
import { describeError } from '../common/errors.ts'
import { A2aReader, taskIn } from './a2a-reader.ts'
import { Refused, reportOf, toWireMessage, PeerUnreachable, type Exchange } from './transport.ts'

/** A polled peer may keep its answer only in the task's history, spread over many messages. */
const HISTORY_LENGTH = 1000

export interface PeerConnection {
  readonly client: Client
  readonly canStream: boolean
}

export class A2aExchange implements Exchange {
  readonly #connect: (signal: AbortSignal) => Promise<PeerConnection>
  readonly #report: (report: PeerReport) => void
  readonly #reader = new A2aReader()
  /** Cached, so that a retry does not read the card again. */
  #connection: PeerConnection | undefined

  constructor(
    connect: (signal: AbortSignal) => Promise<PeerConnection>,
    report: (report: PeerReport) => void,
  ) {
    this.#connect = connect
    this.#report = report
  }

  async attempt(
    { message, isPolling }: Pick<PeerCallContext, 'message' | 'isPolling'>,
    signal: AbortSignal,
  ): Promise<void> {
    const report = (news: PeerReport) => {
      signal.throwIfAborted()
      this.#report(news)
    }
    const { client, canStream } = (this.#connection ??= await this.#connect(signal))
    const connection = { client, canStream: canStream && !isPolling }
    report({ type: 'connected' })
    const taskId = await this.#listen(connection, message, report, signal).catch((error: unknown) => {
      // These errors are how a peer refuses an answer to a task that has stopped waiting.
      if (
        !message.question ||
        !isAnyOf(error, TaskNotFoundError, UnsupportedOperationError, RequestMalformedError)
      )
        throw error
      report(gone(error))
    })
    signal.throwIfAborted()
    if (taskId) report(await this.#getTask(connection, taskId, signal))
    else report(this.#settled() ?? reportOf(new PeerUnreachable('it closed the stream without a reply')))
  }

  [Symbol.dispose](): void {}

  /** Reads a stream until it settles the task or ends. Resolves to the task's id, if there is a task. */
  async #listen(
    connection: PeerConnection,
    message: PeerMessage,
    report: (report: PeerReport) => void,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    let { taskId } = message
    try {
      for await (const { payload } of eventsOf(connection, message, signal)) {
        if (!payload) continue
        const task = taskIn(payload)
        // The snapshot that opens an answer's stream may still show the question.
        const isStale = !taskId && message.question && payload.$case === 'task' && connection.canStream
        taskId ??= task?.taskId
        if (!isStale) this.#reader.read(payload)
        if (task) report({ type: 'taskSeen', task })
        if (this.#reader.isSettled) break
        if (this.#reader.needsAuthorization)
          report({ type: 'authorizationNeeded', outcome: this.#reader.outcome(taskId) })
      }
    } catch (error) {
      if (!taskId) throw isHangUp(error) ? new PeerUnreachable('it hung up') : error
      // A peer with no stream to spare is polled instead, once the time that it asked for has passed.
      if (error instanceof PeerUnreachable && error.retryAfterMs !== undefined) {
        report({ type: 'streamRefused' })
        throw error
      }
      // After any other stream error, the `GetTask` that follows shows how the task stands.
    }
    return taskId
  }

  /**
   * Fetches the task, since a stream can break off or omit stored results. On an error, a streamed outcome
   * still counts.
   */
  async #getTask({ client }: PeerConnection, id: string, signal: AbortSignal): Promise<PeerReport> {
    const delivered = this.#settled(id)
    try {
      const request = GetTaskRequest.fromJSON({ id, historyLength: HISTORY_LENGTH })
      this.#reader.read({ $case: 'task', value: await client.getTask(request, { signal }) })
    } catch (error) {
      return delivered ?? reportOfGetTaskError(error)
    }
    signal.throwIfAborted()
    const settled = this.#settled(id) ?? delivered
    if (settled) return settled
    this.#report({ type: 'taskSeen', task: { taskId: id } })
    if (this.#reader.needsAuthorization)
      this.#report({ type: 'authorizationNeeded', outcome: this.#reader.outcome(id) })
    return { type: 'stillWorking' }
  }

  #settled(taskId?: string): PeerReport | undefined {
    return this.#reader.isSettled ? { type: 'outcome', outcome: this.#reader.outcome(taskId) } : undefined
  }
}

function eventsOf(
  { client, canStream }: PeerConnection,
  message: PeerMessage,
  signal: AbortSignal,
): AsyncIterable<StreamResponse> | [] {
  if (message.taskId) {
    const request = SubscribeToTaskRequest.fromJSON({ id: message.taskId })
    return canStream ? client.resubscribeTask(request, { signal }) : []
  }
  const request = SendMessageRequest.fromJSON({
    message: toWireMessage(message, 'inputRequestId'),
    // With `returnImmediately`, the reply to an answer could still show the old question.
    configuration: { historyLength: HISTORY_LENGTH, returnImmediately: !canStream && !message.question },
  })
  // If the peer cannot stream, the SDK turns its plain reply into a single event.
  return client.sendMessageStream(request, { signal })
}

/** `GetTask` has no side effects, so every error but a clear refusal is worth a retry. */
function reportOfGetTaskError(error: unknown): PeerReport {
  if (isAnyOf(error, TaskNotFoundError)) return gone(error)
  const isClear = isAnyOf(error, PeerUnreachable, Refused, UnsupportedOperationError, RequestMalformedError)
  return reportOf(isClear ? error : new PeerUnreachable(describeError(error)))
}

function gone(error: unknown): PeerReport {
  return { type: 'outcome', outcome: { kind: 'gone', text: describeError(error) } }
}

/** The SDK wraps an error that arrives as an event of a stream. */
function isAnyOf(error: unknown, ...classes: (new (...args: never[]) => Error)[]): boolean {
  if (!(error instanceof Error)) return false
  const { cause } = error
  return classes.some((each) => error instanceof each || cause instanceof each)
}

/** This is how `fetch` reports a connection that broke in the middle of a body. */
function isHangUp(error: unknown): boolean {
  return error instanceof TypeError && error.message === 'terminated'
}
