/** Runs an operation through the SDK's transport handlers, which hold the codecs and the v0.3 translators. */
import { LegacyJsonRpcTransportHandler } from '@a2a-js/sdk/compat/v0_3/server'
import { JsonRpcTransportHandler, type A2ARequestHandler } from '@a2a-js/sdk/server'
import type { Call } from '../call.ts'
import { invalid } from '../fault.ts'
import { emptyingAfterSend } from '../empty-after-send.ts'
import { parseParams } from '../wire/params.ts'
import type { Invocation } from './protocol-binding.ts'

type Reply = { result?: unknown; error?: unknown }

export type Invoke = (invocation: Invocation, call: Call) => Promise<Reply | AsyncIterable<Reply>>

export function invoker(handler: A2ARequestHandler): Invoke {
  const transports = {
    '1.0': new JsonRpcTransportHandler(handler),
    '0.3': new LegacyJsonRpcTransportHandler(handler),
  }
  return async ({ method, params, version }, call) => {
    const request = { jsonrpc: '2.0', id: 0, method, params: parseParams(version, method, params) }
    const reply = await transports[version].handle(request, call)
    if (Symbol.asyncIterator in reply) {
      const replies = version === '0.3' ? markFinal(reply, call) : reply
      return emptyingAfterSend<Reply>(replies, ({ result }) => [result, params, request.params])
    }
    if (!('error' in reply)) return reply
    // If the handler did not refuse the request, a translator did.
    throw call.fault ?? invalid((reply.error as { message: string }).message)
  }
}

/** In v0.3, a stream's last event has `final: true`. The SDK sets that only for terminal states. */
async function* markFinal(replies: AsyncIterable<Reply>, call: Call): AsyncIterable<Reply> {
  for await (const reply of replies) {
    yield call.closesOnInput ? { result: { ...(reply.result as object), final: true } } : reply
  }
}
