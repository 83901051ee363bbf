/** The official A2A client, with shorthands for the calls that most tests make. */
import { randomUUID } from 'node:crypto'
import {
  CancelTaskRequest,
  GetTaskRequest,
  SendMessageRequest,
  TaskState,
  type Part,
  type Task,
} from '@a2a-js/sdk'
import {
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  type TransportFactory,
} from '@a2a-js/sdk/client'
import { until } from './wait.ts'

export type Client = Awaited<ReturnType<typeof connect>>

export interface Identity {
  /** The bearer token. With `null`, none is sent. */
  token?: string | null
  tenant?: string
  /** JSON-RPC unless given. `fetchImpl` adds the token. */
  transport?: (fetchImpl: typeof fetch) => TransportFactory
}

/** A message's other fields, in their JSON form: `contextId`, `taskId`, `messageId`, `parts`, `metadata`. */
type Fields = Record<string, unknown>

export async function connect(url: string, { token, tenant, transport = jsonRpc }: Identity = {}) {
  const fetchImpl: typeof fetch = (input, init) => {
    const headers = new Headers(init?.headers)
    if (token) headers.set('authorization', `Bearer ${token}`)
    return fetch(input, { ...init, headers })
  }
  const cardResolver = new DefaultAgentCardResolver({ fetchImpl })
  const sdk = await new ClientFactory({ transports: [transport(fetchImpl)], cardResolver }).createFromUrl(url)
  const request = (text: string, fields?: Fields, configuration?: object) =>
    SendMessageRequest.fromJSON({
      tenant,
      message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...fields },
      configuration,
    })
  const get = (id: string) => sdk.getTask(GetTaskRequest.fromJSON({ id, tenant }))

  return {
    sdk,
    request,
    get,
    /** Resolves when the task has ended or waits for input. */
    send: (text: string, fields?: Fields) => sdk.sendMessage(request(text, fields)) as Promise<Task>,
    /** Resolves as soon as the task is accepted. */
    submit: (text: string, fields?: Fields) =>
      sdk.sendMessage(request(text, fields, { returnImmediately: true })) as Promise<Task>,
    stream: (text: string, fields?: Fields) => sdk.sendMessageStream(request(text, fields)),
    cancel: (id: string) => sdk.cancelTask(CancelTaskRequest.fromJSON({ id, tenant })),
    /** Resolves to the task once it has ended or waits for input. */
    settled: (id: string) =>
      until(async () => {
        const task = await get(id)
        return !['submitted', 'working'].includes(stateOf(task)) && task
      }),
  }
}

/** `completed`, `input-required` and so on. */
export const stateOf = (task: Pick<Task, 'status'>) =>
  TaskState[task.status!.state].replace('TASK_STATE_', '').replace('_', '-').toLowerCase()

/** The text of the task's artifacts. */
export const answerOf = (task: Task) => textOf(task.artifacts.flatMap(({ parts }) => parts))

/** The question, or the reason for a failure. */
export const statusTextOf = (task: Pick<Task, 'status'>) => textOf(task.status?.message?.parts ?? [])

export const textOf = (parts: Part[]) =>
  parts.map(({ content }) => (content?.$case === 'text' ? content.value : '')).join('')

function jsonRpc(fetchImpl: typeof fetch) {
  return new JsonRpcTransportFactory({ fetchImpl })
}
