/**
 * HTTP+JSON in v0.3, put in the terms of that version's JSON-RPC. The SDK exports this wire format only
 * inside an express router, which checks no types and streams without heartbeats, ids or back-pressure.
 */
import type { Fault } from '../fault.ts'
import { fromLegacyProto, toLegacyProto } from '../wire/legacy-proto.ts'
import type { ProtocolBinding, Invocation } from './protocol-binding.ts'
import { JSON_TYPE } from './body.ts'
import { routeTable, type Address } from './routes.ts'

const WEBHOOK = '/tasks/:id/pushNotificationConfigs/:pushNotificationConfigId'

const route = routeTable('/v1', [
  ['POST', '/message\\:send', 'message/send'],
  ['POST', '/message\\:stream', 'message/stream'],
  ['POST', '/tasks/:id\\:cancel', 'tasks/cancel'],
  ['POST', '/tasks/:id\\:subscribe', 'tasks/resubscribe'],
  ['GET', '/tasks/:id\\:subscribe', 'tasks/resubscribe'],
  ['GET', '/tasks/:id', 'tasks/get'],
  ['POST', '/tasks/:taskId/pushNotificationConfigs', 'tasks/pushNotificationConfig/set'],
  ['GET', '/tasks/:id/pushNotificationConfigs', 'tasks/pushNotificationConfig/list'],
  ['GET', WEBHOOK, 'tasks/pushNotificationConfig/get'],
  ['DELETE', WEBHOOK, 'tasks/pushNotificationConfig/delete'],
  ['GET', '/card', 'agent/getAuthenticatedExtendedCard'],
])

export class LegacyRestBinding implements ProtocolBinding {
  readonly contentType = JSON_TYPE
  readonly #address: Address
  #isEnveloped = false

  constructor(address: Address) {
    this.#address = address
  }

  open(body: unknown): Invocation {
    const { method, params } = route(this.#address, body)
    // Where a result can be of several kinds, a field names its kind.
    this.#isEnveloped = method.startsWith('message/') || method === 'tasks/resubscribe'
    return { method, params: fromLegacyProto(params), version: '0.3' }
  }

  result(result: unknown): unknown {
    return toLegacyProto(result, this.#isEnveloped)
  }

  fault({ kind, message }: Fault) {
    return { status: kind.http, body: { code: kind.code, message } }
  }
}

/** Where v0.2 has the extended card, in JSON-RPC's spelling. Python's v0.3 client still looks there. */
export const OLD_EXTENDED_CARD_PATH = '/agent/authenticatedExtendedCard'

export class OldExtendedCardBinding extends LegacyRestBinding {
  constructor(address: Address) {
    super({ ...address, path: '/v1/card' })
  }

  override result(card: unknown) {
    return card
  }
}
