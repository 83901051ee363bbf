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
