import { randomUUID } from 'node:crypto'
import { dirname } from 'node:path'
import { expect } from 'vitest'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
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

export type ToolCall = [tool: string, args: object]

/** Has the model make all the calls in one step, and resolves to their results. */
export async function useTools(
  dsh: Dsh,
  client: Client,
  calls: ToolCall[],
  fields?: Record<string, unknown>,
) {
  const prompt = `try ${randomUUID()}`
  const steps = calls.map(([tool, args]) => ({ tool, arguments: args }))
  dsh.model.on(prompt, ({ toolResults }) => (toolResults.length > 0 ? 'done' : steps))
  expect(stateOf(await client.send(prompt, fields))).toBe('completed')
  const { toolResults } = dsh.model.requestsFor(prompt).at(-1)!
  expect(toolResults).toHaveLength(calls.length)
  return toolResults
}

export async function directoryOf(client: Client, fields?: Record<string, unknown>) {
  const written = await useTool(client, 'write', { file_path: marker(), content: '' }, fields)
  return dirname(/<path>(.*)<\/path>/.exec(written)![1]!)
}
