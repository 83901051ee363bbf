/** The local hub as `start` runs it: one node, and an HTTP endpoint that plays the coordinator. */
import { hash, randomUUID } from 'node:crypto'
import type { IncomingMessage, ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { z } from 'zod'
import { newToken } from '../config/token.ts'
import { LocalHub, type TaskEvent } from './local-hub.ts'

const NODE_ID = '1'
const USAGE = 'POST /dispatch takes a JSON object: {prompt, taskId?, contextId?, metadata?}'

const dispatch = z.looseObject({ prompt: z.string(), taskId: z.string().min(1).default(randomUUID) })

export interface DemoHub {
  readonly url: string
  /** The hub's address, with the node's id and key as its user and password. */
  readonly secretUrl: string
  readonly dispatchUrl: string
  close(): Promise<void>
}

/** A dispatch runs an agent with all its tools, so each request must present `token`. */
export async function serveDemoHub(token: string): Promise<DemoHub> {
  const key = newToken()
  const hub: LocalHub = await LocalHub.start({
    keys: { [NODE_ID]: key },
    onRequest(request, response) {
      // Digests are compared, so the time that it takes says nothing about the token.
      const isAllowed =
        hash('sha256', request.headers.authorization ?? '') === hash('sha256', `Bearer ${token}`)
      if (!isAllowed) return refuse(response, 401, 'the bearer token is missing or wrong')
      if (request.method !== 'POST' || request.url !== '/dispatch') return refuse(response, 404, USAGE)
      relay(hub, request, response).catch(() => refuse(response, 400, USAGE))
    },
  })
  return {
    url: hub.url,
    secretUrl: hub.url.replace('//', `//${NODE_ID}:${key}@`),
    dispatchUrl: new URL('/dispatch', hub.url).href,
    close: () => hub.close(),
  }
}

/** Answers with the task's events, one a line, until it ends or needs input. */
async function relay(hub: LocalHub, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const pushed = dispatch.parse(await json(request))
  if (!hub.push(NODE_ID, 'taskDispatched', pushed)) return refuse(response, 503, 'the node is offline')
  response.setHeader('content-type', 'application/x-ndjson')
  let { taskId } = pushed
  const stopListening = hub.onCall(({ method, argument }) => {
    if (method !== 'reportTaskEvent') return
    const event = argument as TaskEvent
    // A message to a finished task opens one with a fresh id.
    if (event.data?.previousTaskId === taskId) taskId = event.taskId
    if (event.taskId !== taskId && event.data?.refusedTaskId !== taskId) return
    response.write(`${JSON.stringify(event)}\n`)
    if (event.kind !== 'completed' && event.kind !== 'failed' && event.data?.state !== 'input-required')
      return
    stopListening()
    response.end()
  })
  response.on('close', stopListening)
}

function refuse(response: ServerResponse, status: number, error: string): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify({ error })}\n`)
}
