import { randomUUID } from 'node:crypto'
import { answerOf, type Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { call } from '../support/model.ts'
import { sessionFiles } from '../support/sessions.ts'

/** Calls the API behind dsh's web UI, as its page does. */
export async function ui(dsh: Dsh, method: string, payload: object = {}) {
  const response = await fetch(new URL(`/api/${method}`, dsh.uiUrl), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ type: 'client-request', rpcId: randomUUID(), method, payload }),
  })
  const { result } = (await response.json()) as any
  if (!result.ok) throw new Error(`${method}: ${JSON.stringify(result.error)}`)
  return result.value
}

export const typeInUi = (dsh: Dsh, sessionId: string, text: string, mode = 'queue') =>
  ui(dsh, 'session.prompt', { sessionId, mode, content: [{ type: 'text', text }] })

/** Starts a conversation, and finds its session as the one that is new on disk. */
export async function converse(dsh: Dsh, client: Client, text = 'hello') {
  const before = sessionFiles(dsh)
  const { contextId } = await client.send(text)
  const log = sessionFiles(dsh).find((path) => !before.includes(path))!
  return { contextId, log, sessionId: log.split('/').at(-2)! }
}

/** Resolves to what the tool returned to the model. */
export async function useTool(client: Client, tool: string, args: object, fields?: Record<string, unknown>) {
  return answerOf(await client.send(call(tool, args), fields))
}
