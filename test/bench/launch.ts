/** Starts a server in a process of its own. `await using` ends it, and removes the directory that it was given. */
import { fork, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempDisposableSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { connect } from './client.ts'

export type Server = Awaited<ReturnType<typeof launch>>

/** With `BENCH_PROFILE` set to a directory, each server leaves a CPU profile there. */
export const PROFILING = process.env.BENCH_PROFILE
  ? ['--cpu-prof', `--cpu-prof-dir=${process.env.BENCH_PROFILE}`]
  : []

export const scratchDirectory = () => mkdtempDisposableSync(join(tmpdir(), 'a2a-node-bench-'))

export async function launch(kind: 'ours' | 'stock', settings: object = {}) {
  await using stack = new AsyncDisposableStack()
  const directory = stack.use(scratchDirectory()).path
  const child = fork(join(import.meta.dirname, 'servers', `${kind}.ts`), {
    execArgv: ['--expose-gc', ...PROFILING],
    env: { ...process.env, BENCH_SETTINGS: JSON.stringify({ directory, ...settings }) },
  })
  const exited = once(child, 'exit')
  stack.defer(async () => {
    if (child.connected) child.disconnect()
    await exited
  })
  const ready = await nextAnswer(child)
  const client = stack.use(connect(ready.url))
  const ask = (...question: unknown[]) => (child.send(question), nextAnswer(child))
  const kept = stack.move()
  return {
    ...client,
    home: directory,
    ready,
    ask,
    /** What the work cost the server, and what it resolved to. */
    async withCpu<Value>(work: () => Promise<Value>) {
      const before = await ask('cpuMs')
      const value = await work()
      return { value, cpuMs: (await ask('cpuMs')) - before }
    },
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  }
}

export function nextAnswer(child: ChildProcess): Promise<any> {
  return new Promise((resolve, reject) => {
    child.once('exit', reject).once('message', ({ value }: any) => {
      child.off('exit', reject)
      resolve(value)
    })
  })
}
