/** A peer at an A2A URL, through the SDK's client. */
import { addAbortListener } from 'node:events'
import {
  AgentCard,
  CancelTaskRequest,
  GetTaskRequest,
  SendMessageRequest,
  SubscribeToTaskRequest,
} from '@a2a-js/sdk'
import type { Message, StreamResponse } from '@a2a-js/sdk'
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
  type Client,
} from '@a2a-js/sdk/client'
import { RequestMalformedError, TaskNotFoundError, UnsupportedOperationError } from '@a2a-js/sdk/errors'
import { isSettled, outcomeOfMessage, outcomeOfTask } from './a2a-outcome.ts'
import { originFetch } from './origin-fetch.ts'
import { messageOf, TaskGone, Unreachable } from './transport.ts'
import type { Exchange, Letter, Outcome, RemoteTask, Transport } from './transport.ts'

const CARD_TIMEOUT_MS = 10_000
/** How long a send that was given up on stays open, to learn which task is to be cancelled. */
const LINGER_MS = 3000

const legacyCompat = { enabled: true }

interface Connection {
  readonly client: Client
  readonly canStream: boolean
}

export function a2aTransport(address: string, token: string | null, closing: AbortSignal): Transport {
  const url = new URL(address)
  const fetchImpl = originFetch(url.origin, token, closing)
  if (!url.pathname.endsWith('.json'))
    url.pathname = url.pathname.replace(/\/?$/, '/.well-known/agent-card.json')

  function readCard(caller: AbortSignal): Promise<AgentCard> {
    const signal = AbortSignal.any([caller, AbortSignal.timeout(CARD_TIMEOUT_MS)])
    const resolver = new DefaultAgentCardResolver({
      legacyCompat,
      fetchImpl: (input, init) => fetchImpl(input, { ...init, signal }),
    })
    return resolver.resolve(url.href, url.href)
  }

  async function connect(signal: AbortSignal): Promise<Connection> {
    const card = await readCard(signal)
    const options = { fetchImpl, legacyCompat }
    const transports = [new JsonRpcTransportFactory(options), new RestTransportFactory(options)]
    const client = await new ClientFactory({ transports }).createFromAgentCard(card)
    return { client, canStream: card.capabilities?.streaming === true }
  }

  return {
    async describe(signal) {
      const { description, skills } = AgentCard.fromJSON(await readCard(signal))
      return { description, skills: skills.map(({ name, description }) => ({ name, description })) }
    },
    open: (letter, onAccepted) => new A2aExchange(connect, letter, onAccepted),
    async cancel(id, signal) {
      const { client } = await connect(signal)
      await client.cancelTask(CancelTaskRequest.fromJSON({ id }), { signal })
    },
  }
}

/** A stream only says when to look. The outcome is read from the task, so no lost event leaves a gap in it. */
class A2aExchange implements Exchange {
  readonly #connect: (signal: AbortSignal) => Promise<Connection>
  readonly #letter: Letter
  readonly #onAccepted: (task: RemoteTask) => Promise<void>
  readonly #hangUp = new AbortController()
  #connection: Connection | undefined
  #taskId: string | undefined
  #linger: NodeJS.Timeout | undefined

  constructor(
    connect: (signal: AbortSignal) => Promise<Connection>,
    letter: Letter,
    onAccepted: (task: RemoteTask) => Promise<void>,
  ) {
    this.#connect = connect
    this.#letter = letter
    this.#onAccepted = onAccepted
    this.#taskId = letter.taskId
  }

  async advance(signal: AbortSignal): Promise<Outcome | undefined> {
    try {
      const connection = (this.#connection ??= await this.#connect(signal))
      using _ = addAbortListener(signal, () => {
        this.#linger = setTimeout(() => this.#hangUp.abort(), this.#taskId ? 0 : LINGER_MS)
      })
      const reply = await this.#listen(connection, signal)
      if (reply) return outcomeOfMessage(reply)
      if (!this.#taskId) throw new Unreachable('it closed the stream without a reply')
      const request = GetTaskRequest.fromJSON({ id: this.#taskId, historyLength: 1 })
      return outcomeOfTask(await connection.client.getTask(request, { signal }))
    } catch (error) {
      throw this.#classify(error)
    }
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#linger)
    this.#hangUp.abort()
  }

  /** Returns when the task has settled or the stream has ended. A peer may reply with a message instead. */
  async #listen(connection: Connection, signal: AbortSignal): Promise<Message | undefined> {
    const isResumed = this.#taskId !== undefined
    try {
      for await (const { payload } of isResumed ? this.#resume(connection) : this.#send(connection)) {
        if (payload?.$case === 'message' && !this.#taskId) return payload.value
        if (payload?.$case !== 'task' && payload?.$case !== 'statusUpdate') continue
        const { status, contextId } = payload.value
        const taskId = payload.$case === 'task' ? payload.value.id : payload.value.taskId
        await this.#onAccepted({ taskId, contextId: contextId || undefined })
        this.#taskId = taskId
        // The snapshot that opens an answer's stream may still show the question.
        const isCurrent = isResumed || payload.$case === 'statusUpdate'
        if (signal.aborted || (isCurrent && status && isSettled(status))) break
      }
    } catch (error) {
      // Once there is a task, reading it tells more than the stream's fault does.
      if (!this.#taskId) throw error
    }
    return undefined
  }

  #send({ client, canStream }: Connection): AsyncIterable<StreamResponse> {
    const request = SendMessageRequest.fromJSON({
      message: messageOf(this.#letter, 'inputRequestId'),
      configuration: { historyLength: 0, returnImmediately: !canStream && !this.#letter.question },
    })
    // Where the peer cannot stream, the client makes one event of a plain reply.
    return client.sendMessageStream(request, { signal: this.#hangUp.signal })
  }

  #resume({ client, canStream }: Connection): AsyncIterable<StreamResponse> | [] {
    const request = SubscribeToTaskRequest.fromJSON({ id: this.#taskId })
    return canStream ? client.resubscribeTask(request, { signal: this.#hangUp.signal }) : []
  }

  #classify(error: unknown): unknown {
    // This is how `fetch` reports a connection that broke in the middle of a body.
    if (error instanceof TypeError && error.message === 'terminated') return new Unreachable('it hung up')
    const signs = this.#taskId
      ? [TaskNotFoundError]
      : this.#letter.question && [TaskNotFoundError, UnsupportedOperationError, RequestMalformedError]
    const isGone = error instanceof Error && signs?.some((sign) => error instanceof sign)
    return isGone ? new TaskGone(error.message) : error
  }
}
