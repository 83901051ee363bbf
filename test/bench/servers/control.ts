/** The server's side of `launch`: answers the benchmark's questions over the process's message channel. */
import { setImmediate } from 'node:timers/promises'

type Controls = Record<string, (...args: any[]) => unknown>

const ALWAYS: Controls = {
  /** All threads together. */
  cpuMs() {
    const { user, system } = process.cpuUsage()
    return (user + system) / 1000
  },
  async heapMb() {
    for (let pass = 0; pass < 3; pass++) await setImmediate(gc!())
    const { heapUsed, external } = process.memoryUsage()
    return (heapUsed + external) / 2 ** 20
  },
}

export const settings = JSON.parse(process.env.BENCH_SETTINGS ?? '{}')

export function serve(ready: object, controls: Controls = {}) {
  const answer = async (name: string, ...args: unknown[]) =>
    process.send!({ value: await (controls[name] ?? ALWAYS[name])!(...args) })
  process.on('message', ([name, ...args]: [string]) => void answer(name, ...args))
  process.on('disconnect', () => process.exit())
  process.send!({ value: ready })
}
