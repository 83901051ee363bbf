/** A v0.3 JSON-RPC server that says exactly what a test tells it to, as servers in the field do. */
import { once } from 'node:events'
import type { AddressInfo } from 'node:net'
import express, { type Response } from 'express'
import { cleanUp } from '../support/cleanup.ts'

/** Events for a stream, a result, an `error`, or a function that writes the response itself. */
export type Reply = object[] | object | ((response: Response, write: (event: object) => void) => unknown)

const IDS = { taskId: 'task', contextId: 'chat' }
const NOT_FOUND = { error: { code: -32001, message: 'Task not found' } }

export const said = (text: string, role = 'agent') => ({
  kind: 'message',
  messageId: text,
  role,
  parts: [{ kind: 'text', text }],
})
const statusOf = (state: string, text?: string) => ({ state, message: text && said(text) })
export const result = (text: string) => ({ artifactId: 'result', parts: [{ kind: 'text', text }] })
export const task = (state: string, more: object = {}, text?: string) => ({
  kind: 'task',
  id: IDS.taskId,
  contextId: IDS.contextId,
  status: statusOf(state, text),
  ...more,
})
export const status = (state: string, text?: string) => ({
  kind: 'status-update',
  ...IDS,
  status: statusOf(state, text),
})
export const chunk = (text: string, append = false) => ({
  kind: 'artifact-update',
  ...IDS,
  artifact: result(text),
  append,
})

/** Each method's replies are used in order, the last for good. A method with none knows no task. */
export async function startLoose(script: Record<string, Reply[]>) {
  const app = express().use(express.json())
  const server = app.listen(0, '127.0.0.1')
  await once(server, 'listening')
  cleanUp(() => server.close().closeAllConnections())
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  const sent: any[] = []
  const card = {
    protocolVersion: '0.3.0',
    name: 'Loose',
    description: 'A loose server.',
    version: '1',
    url,
    capabilities: { streaming: 'message/stream' in script },
    defaultInputModes: ['text'],
    defaultOutputModes: ['text'],
    skills: [],
  }
  app.get('/.well-known/agent-card.json', (_request, response) => response.json(card))
  app.post('/', ({ body: { id, method, params } }, response) => {
    if (params.message) sent.push(params.message)
    const replies = script[method] ?? [NOT_FOUND]
    const reply = replies.length > 1 ? replies.shift()! : replies[0]!
    const envelope = (value: object) => ({
      jsonrpc: '2.0',
      id,
      ...('error' in value ? value : { result: value }),
    })
    const write = (event: object) => {
      if (!response.headersSent) response.type('text/event-stream')
      response.write(`data: ${JSON.stringify(envelope(event))}\n\n`)
    }
    if (typeof reply === 'function') return reply(response, write)
    if (!Array.isArray(reply)) return response.json(envelope(reply))
    reply.forEach(write)
    response.end()
  })
  return { url, sent }
}
