/** The operator's methods, as calls to the host half. */
import { CHANNEL, METHODS, type PanelApi } from '../wire.ts'
import type { Rpc } from './dsh.ts'

const TIMEOUT_MS = 10_000

/** The node gave no answer, as opposed to a refusal. */
export class Unreachable extends Error {}

export function connect(rpc: Rpc): PanelApi {
  async function call(method: string, request: unknown) {
    const reply = await rpc
      .call(CHANNEL, method, request, AbortSignal.timeout(TIMEOUT_MS))
      .catch((cause: unknown) => Promise.reject(new Unreachable('the node did not answer', { cause })))
    if (!reply.ok) throw new Error(reply.error.message)
    return reply.value
  }
  const entries = METHODS.map((method) => [method, (request = {}) => call(method, request)])
  return Object.fromEntries(entries) as PanelApi
}
