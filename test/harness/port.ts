/** The agent port of a real dsh, with no runtime, door or journal of tasks between it and the test. */
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { startDsh } from '../support/dsh.ts'
import { until } from '../support/wait.ts'

export type Port = Awaited<ReturnType<typeof startPort>>

const FULL = { door: 'a2a', tenant: '', authenticated: true, id: 'tester', access: 'full' }

export const promptOf = (text: string) => ({
  id: randomUUID(),
  taskId: randomUUID(),
  message: { messageId: randomUUID(), parts: [{ text }] },
})

export async function startPort(config: object = {}, patch: object[] = []) {
  const name = join(import.meta.dirname, 'port-plugin.ts')
  const dsh = await startDsh({
    patch: [{ id: 'a2a-node', disabled: true }, { insert: [{ id: 'port', name, config }] }, ...patch],
  })
  const [, url] = await dsh.process.printed(/^agent port: (\S+)\n/m)

  async function call(method: string, ...args: unknown[]): Promise<any> {
    const response = await fetch(`${url}/${method}`, { method: 'POST', body: JSON.stringify(args) })
    const { result, error } = (await response.json()) as any
    if (error) throw Object.assign(new Error(), error)
    return result
  }

  async function open({ access = 'full', ...request }: Record<string, any> = {}) {
    const caller = { ...FULL, access }
    const binding = request.binding ?? { ...(await call('place', caller)), sessionId: randomUUID() }
    const defaults = { title: 'contract', historyLength: null, wasInterrupted: false }
    const id = await call('open', { ...defaults, caller, binding, ...request })
    /** The first argument of each call of this name to the latest turn's listener. */
    const heard = async (method: string): Promise<any[]> =>
      (await call('heard', id)).flatMap(([name, first]) => (name === method ? [first] : []))
    return {
      binding,
      heard,
      /** The listener's methods that are named in `holds` wait for `reply`. */
      run: (prompt: string | object, holds: string[] = []) =>
        call('run', id, { ...(typeof prompt === 'string' ? promptOf(prompt) : prompt), caller }, holds),
      hears: (method: string, count = 1) => until(async () => (await heard(method)).length >= count),
      reply: (value?: unknown) => call('reply', id, value),
      stop: () => call('stop', id),
      flush: (): Promise<number> => call('flush', id),
      dispose: () => call('dispose', id),
    }
  }

  return { dsh, open, place: () => call('place', FULL), locate: (hint: string) => call('locate', hint) }
}
