/** The wire itself, for what the official client hides: statuses, headers, event ids and heartbeats. */
import { randomUUID } from 'node:crypto'
import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import { cleanUp } from '../support/cleanup.ts'
import { call } from '../support/model.ts'
import { until } from '../support/wait.ts'

export const TOKENS = { alice: 'token-of-alice', bob: 'token-of-bob', carol: 'token-of-carol' }

export const AUTH = {
  clients: [
    { id: 'alice', token: TOKENS.alice, access: 'full' },
    { id: 'bob', token: TOKENS.bob },
  ],
  tokens: [TOKENS.carol],
}

export const ASK = call('ask_user_question', {
  questions: [{ id: 'colour', question: 'Which colour?', options: [{ label: 'red' }, { label: 'blue' }] }],
})

/** Gives a profile without the UI its tool for questions. */
export const ASK_TOOL = [{ insert: [{ id: 'tool-ask-user', name: '@deepseek-ai/dsh-tool-ask-user' }] }]

export const message = (text: string, fields?: object) => ({
  messageId: randomUUID(),
  role: 'ROLE_USER',
  parts: [{ text }],
  ...fields,
})

export const envelope = (method: string, params: unknown) => ({ jsonrpc: '2.0', id: 7, method, params })

type Headers = Record<string, string>

/** Requests as Alice, unless `headers` say otherwise. `node.url` is read afresh for each one. */
export function wire(node: { url: string }) {
  function request(
    path: string,
    { body, headers, ...init }: { method?: string; body?: any; headers?: Headers; signal?: AbortSignal } = {},
  ) {
    const isEncoded = body === undefined || typeof body === 'string' || body instanceof Uint8Array
    return fetch(node.url + path, {
      method: body === undefined ? 'GET' : 'POST',
      body: isEncoded ? body : JSON.stringify(body),
      headers: {
        authorization: `Bearer ${TOKENS.alice}`,
        'content-type': 'application/json',
        'a2a-version': '1.0',
        ...headers,
      },
      ...init,
    })
  }

  async function http(...args: Parameters<typeof request>) {
    const response = await request(...args)
    const text = await response.text()
    return {
      status: response.status,
      headers: response.headers,
      text,
      get json() {
        return JSON.parse(text)
      },
    }
  }

  const rpc = async (method: string, params: unknown, headers?: Headers) =>
    (await http('/', { body: envelope(method, params), headers })).json

  return {
    request,
    http,
    rpc,
    send: async (text: string, fields?: object, configuration?: object) =>
      (await rpc('SendMessage', { message: message(text, fields), configuration })).result.task,
    async stream(method: string, params: unknown, headers?: Headers) {
      const connection = new AbortController()
      cleanUp(() => connection.abort())
      const response = await request('/', {
        body: envelope(method, params),
        headers,
        signal: connection.signal,
      })
      return Object.assign(readEvents(response), { drop: () => connection.abort() })
    },
  }
}

export function readEvents(response: Response) {
  const stream = {
    events: [] as { id: number; result?: any; error?: any }[],
    heartbeats: 0,
    /** The answer as a client puts it together. */
    get answer() {
      return stream.events.reduce((answer, { result }) => {
        if (result?.task) return result.task.artifacts?.[0].parts[0].text ?? ''
        const update = result?.artifactUpdate
        return update ? (update.append ? answer : '') + update.artifact.parts[0].text : answer
      }, '')
    },
    get states() {
      return stream.events.flatMap(({ result }) => (result?.task ?? result?.statusUpdate)?.status.state ?? [])
    },
    reaches: (answer: string) => until(() => stream.answer === answer),
    /** `false`: the connection broke instead. */
    ended: Promise.resolve(true),
  }
  async function read() {
    let id = 0
    for await (const line of createInterface(Readable.fromWeb(response.body as any))) {
      if (line.startsWith(':')) stream.heartbeats++
      if (line.startsWith('id: ')) id = Number(line.slice(4))
      if (line.startsWith('data: ')) stream.events.push({ ...JSON.parse(line.slice(6)), id })
    }
    return true
  }
  stream.ended = read().catch(() => false)
  return stream
}
