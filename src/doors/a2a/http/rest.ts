/** The HTTP+JSON binding. Its bodies are JSON-RPC's parameters and results, so a route only names a method. */
import { A2A_CONTENT_TYPE } from '@a2a-js/sdk'
import type { IncomingHttpHeaders } from 'node:http'
import { parseVersion } from '../call.ts'
import { Fault } from '../fault.ts'
import type { ProtocolBinding, Invocation } from './protocol-binding.ts'
import { JSON_TYPE } from './body.ts'
import { routeTable, type Address } from './routes.ts'

const WEBHOOKS = '/tasks/:taskId/pushNotificationConfigs'

/** A2A's proto file subscribes with GET and its specification with POST, so both are served. */
const route = routeTable('{/:tenant}', [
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
])

export class RestBinding implements ProtocolBinding {
  readonly contentType: string
  readonly #address: Address

  constructor(address: Address, headers: IncomingHttpHeaders) {
    // v1.0.0 knew only plain JSON, so the newer type goes to the clients that use it themselves.
    const isNewer = `${headers['content-type']} ${headers.accept}`.includes(A2A_CONTENT_TYPE)
    this.contentType = isNewer ? A2A_CONTENT_TYPE : JSON_TYPE
    this.#address = address
  }

  open(body: unknown, requested: string | undefined): Invocation {
    if (parseVersion(requested) === '0.3')
      throw new Fault(
        'VERSION_NOT_SUPPORTED',
        'in A2A 0.3, the paths of HTTP+JSON begin with /v1. For these paths, send the header "A2A-Version: 1.0"',
      )
    return { ...route(this.#address, body), version: '1.0' }
  }

  result(result: unknown) {
    return result ?? {}
  }

  fault({ kind, message, details }: Fault) {
    return { status: kind.http, body: { error: { code: kind.http, status: kind.status, message, details } } }
  }
}
