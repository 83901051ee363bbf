/** The HTTP+JSON binding. Its bodies are JSON-RPC's parameters and results, so a route only names a method. */
import { A2A_CONTENT_TYPE } from '@a2a-js/sdk'
import type { IncomingMessage } from 'node:http'
import { match } from 'path-to-regexp'
import { parseVersion } from '../call.ts'
import { Fault, invalid } from '../fault.ts'
import type { Binding, Invocation } from './binding.ts'
import { JSON_TYPE } from './body.ts'

const WEBHOOKS = '/tasks/:taskId/pushNotificationConfigs'

/** The first match wins. The proto subscribes with GET and the prose with POST. */
const OPERATIONS = [
  ['POST', '/message\\:send', 'SendMessage'],
  ['POST', '/message\\:stream', 'SendStreamingMessage'],
  ['POST', '/tasks/:id\\:cancel', 'CancelTask'],
  ['POST', '/tasks/:id\\:subscribe', 'SubscribeToTask'],
  ['GET', '/tasks/:id\\:subscribe', 'SubscribeToTask'],
  ['GET', '/tasks', 'ListTasks'],
  ['GET', '/tasks/:id', 'GetTask'],
  ['POST', WEBHOOKS, 'CreateTaskPushNotificationConfig'],
  ['GET', WEBHOOKS, 'ListTaskPushNotificationConfigs'],
  ['GET', `${WEBHOOKS}/:id`, 'GetTaskPushNotificationConfig'],
  ['DELETE', `${WEBHOOKS}/:id`, 'DeleteTaskPushNotificationConfig'],
  ['GET', '/extendedAgentCard', 'GetExtendedAgentCard'],
] as const

const ROUTES = OPERATIONS.map(([verb, path, method]) => ({
  verb,
  method,
  matches: match(`{/:tenant}${path}`, { decode, sensitive: true }),
}))

export class RestBinding implements Binding {
  readonly contentType: string
  readonly #verb: string | undefined
  readonly #path: string
  readonly #query: object

  constructor({ method, headers }: IncomingMessage, path: string, query: object) {
    // v1.0.0 knew only plain JSON, so the newer type goes to the clients that use it themselves.
    const isNewer = `${headers['content-type']} ${headers.accept}`.includes(A2A_CONTENT_TYPE)
    this.contentType = isNewer ? A2A_CONTENT_TYPE : JSON_TYPE
    this.#verb = method
    this.#path = path
    this.#query = query
  }

  open(body: unknown = {}, requested: string | undefined): Invocation {
    if (parseVersion(requested) === '0.3')
      throw new Fault('VERSION_NOT_SUPPORTED', 'HTTP+JSON is served in A2A 1.0 alone')
    if (typeof body !== 'object' || Array.isArray(body)) throw invalid('the body must be an object')
    for (const { verb, method, matches } of ROUTES) {
      const found = verb === this.#verb && matches(this.#path)
      if (found) return { method, params: { ...this.#query, ...body, ...found.params }, version: '1.0' }
    }
    throw new Fault(
      'METHOD_NOT_FOUND',
      'no operation has this method and path. See /.well-known/agent-card.json',
    )
  }

  result(result: unknown) {
    return result ?? {}
  }

  fault({ kind, message, details }: Fault) {
    return { status: kind.http, body: { error: { code: kind.http, status: kind.status, message, details } } }
  }
}

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment)
  } catch {
    throw invalid('the path is not properly percent-encoded')
  }
}
