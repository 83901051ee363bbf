import { once } from 'node:events'
import { createServer, type AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'

type Falsy = false | 0 | '' | null | undefined

/** Resolves to the first truthy result of `check`. Unlike `expect.poll`, it gives up at once if `check` throws. */
export async function until<Value>(check: () => Value | Falsy | Promise<Value | Falsy>, timeoutMs = 45_000) {
  const timedOut = new Error(`Still waiting after ${timeoutMs} ms for ${check}`)
  const deadline = performance.now() + timeoutMs
  while (performance.now() < deadline) {
    const value = await check()
    if (value) return value
    await sleep(20)
  }
  throw timedOut
}

/** For the rare test that has to know a port in advance. Everything else listens on port 0. */
export async function freePort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}
