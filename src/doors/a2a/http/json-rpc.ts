/** The JSON-RPC binding's envelope, for both versions. */
import type { IncomingHttpHeaders } from 'node:http'
import { mayBeLegacy, parseVersion, type Version } from '../call.ts'
import { Fault } from '../fault.ts'
import { versionOfMethod } from '../wire/params.ts'
import type { ProtocolBinding, Invocation } from './protocol-binding.ts'
import { JSON_TYPE } from './body.ts'
import { adviceOn } from './method-advice.ts'
import { EVENT_STREAM } from './respond.ts'

/** Clients of these methods read every response as an event stream, so an error must be sent as an event too. */
const LEGACY_STREAMS = new Set(['message/stream', 'tasks/resubscribe', 'tasks/sendSubscribe'])

export class JsonRpcBinding implements ProtocolBinding {
  readonly contentType = JSON_TYPE
  faultsAreEvents: boolean
  #id: unknown = null

  /** Until the body is read, only the headers can show that a v0.3 stream is wanted. */
  constructor({ accept }: IncomingHttpHeaders, requested: string | undefined) {
    this.faultsAreEvents = accept === EVENT_STREAM && mayBeLegacy(requested)
  }

  open(body: unknown, requested: string | undefined): Invocation {
    if (body === undefined) throw new Fault('PARSE_ERROR', 'the body is empty')
    const { jsonrpc, id = null, method, params } = (body ?? {}) as Record<string, unknown>
    const hasValidId = id === null || typeof id === 'string' || typeof id === 'number'
    if (hasValidId) this.#id = id
    if (!hasValidId || jsonrpc !== '2.0' || typeof method !== 'string') {
      throw new Fault(
        'INVALID_REQUEST',
        'the body must be one object with "jsonrpc": "2.0", an id and a method',
      )
    }
    this.faultsAreEvents = LEGACY_STREAMS.has(method)
    return { method, params, version: versionOf(method, parseVersion(requested)) }
  }

  result(result: unknown) {
    return { jsonrpc: '2.0', id: this.#id, result }
  }

  fault(fault: Fault) {
    const error = { code: fault.kind.code, message: fault.message, data: fault.details }
    return { status: fault.jsonRpcHttpStatus, body: { jsonrpc: '2.0', id: this.#id, error } }
  }
}

/** If a request names no version, its method decides, since no method has the same name in both. */
function versionOf(method: string, requested: Version | undefined): Version {
  const version = versionOfMethod(method)
  if (version && version === (requested ?? version)) return version
  throw new Fault('METHOD_NOT_FOUND', adviceOn(method, requested))
}
