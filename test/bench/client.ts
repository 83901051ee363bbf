/** A lean JSON-RPC client. It shares two cores with the server, where the official one would be what is measured. */
import { randomUUID } from 'node:crypto'
import { Pool } from 'undici'

export const CLIENT = { id: 'bench', token: 'Benchmark-token-0123456789', access: 'full' }
export const HEADERS = {
  'content-type': 'application/json',
  'a2a-version': '1.0',
  authorization: `Bearer ${CLIENT.token}`,
}

export const message = (text: string, fields?: object) => ({
  messageId: randomUUID(),
  role: 'ROLE_USER',
  parts: [{ text }],
  ...fields,
})

export type Client = ReturnType<typeof connect>

export function connect(url: string, token = CLIENT.token) {
  const { origin, pathname: path } = new URL(url)
  const pool = new Pool(origin)
  const headers = { ...HEADERS, authorization: `Bearer ${token}` }
  const postBytes = (body: string | Buffer) => pool.request({ path, method: 'POST', headers, body })
  const post = (method: string, params: object) =>
    postBytes(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }))

  async function call(method: string, params: object) {
    const reply: any = await (await post(method, params)).body.json()
    if (reply.result === undefined) throw new Error(`${method} failed: ${JSON.stringify(reply)}`)
    return reply.result
  }

  return {
    url,
    pool,
    call,
    post,
    postBytes,
    /** A task that does not complete must never count as a fast one. */
    async send(text: string, fields?: object) {
      const { task } = await call('SendMessage', { message: message(text, fields) })
      if (task.status.state !== 'TASK_STATE_COMPLETED') throw new Error(JSON.stringify(task.status))
      return task
    },
    async submit(text: string, fields?: object, configuration?: object) {
      const params = {
        message: message(text, fields),
        configuration: { returnImmediately: true, ...configuration },
      }
      return (await call('SendMessage', params)).task
    },
    stream: async (text: string, fields?: object) =>
      (await post('SendStreamingMessage', { message: message(text, fields) })).body,
    [Symbol.asyncDispose]: () => pool.destroy(),
  }
}

/** Reads a stream to its end, which must be a completed task. */
export async function drain(body: AsyncIterable<Buffer>, onChunk?: (chunk: Buffer) => void) {
  let tail = ''
  for await (const chunk of body) {
    onChunk?.(chunk)
    tail = (tail + chunk.subarray(-2000).toString()).slice(-2000)
  }
  if (!tail.includes('TASK_STATE_COMPLETED')) throw new Error(`the stream did not complete: ${tail}`)
}
