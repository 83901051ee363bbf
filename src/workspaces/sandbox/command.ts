/** One run of bubblewrap. Every process in it ends when its command does, when it is stopped, or with the node. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Readable, Writable } from 'node:stream'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { describeError } from '../../common/errors.ts'
import { FILTER_DESCRIPTOR, HOSTS, HOSTS_DESCRIPTOR, INFO_DESCRIPTOR } from './bubblewrap.ts'

export interface SandboxCommand {
  /** Both must be read, or the command will wait. */
  readonly stdout: Readable
  readonly stderr: Readable
  readonly done: Promise<Exit>
}

export interface Exit {
  /** `null` if the node stopped the command. */
  readonly exitCode: number | null
  /** The limit that the command exceeded, if that is why it was stopped. */
  readonly exceeded?: string
}

export interface Bubblewrap {
  readonly program: string
  readonly filter: Buffer
}

/** Given the pid of a sandbox's first process, says which limit the sandbox has exceeded, if any. */
export type ProcessCheck = (pid: number) => Promise<string | undefined>

const MIN_PAUSE_MS = 200
/** A check is followed by a pause this many times as long, so that watching takes little of the node. */
const PAUSE_FACTOR = 5
const MAX_PAUSE_MS = 3000

export function startCommand(
  { program, filter }: Bubblewrap,
  args: string[],
  checks: ProcessCheck[],
  signal: AbortSignal,
): SandboxCommand {
  signal.throwIfAborted()
  // A command can read bubblewrap's own environment, so that is empty too.
  const child = spawn(program, args, {
    cwd: '/',
    env: {},
    stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe', 'pipe'],
  })
  const closed = once(child, 'close') as Promise<[number | null]>
  // When descriptors run out, Node gives the child no streams, and reports the error only later.
  if (!child.stdio) {
    closed.catch(() => {})
    throw new Error('the node could not start another process')
  }
  // A write fails if bubblewrap has exited. Its exit code reports that.
  const send = (descriptor: number, data: string | Buffer) =>
    (child.stdio[descriptor] as Writable).on('error', () => {}).end(data)
  send(HOSTS_DESCRIPTOR, HOSTS)
  send(FILTER_DESCRIPTOR, filter)
  const exited = new AbortController()
  child.once('exit', () => exited.abort())

  async function supervise(): Promise<Exit | undefined> {
    const info = await json(child.stdio[INFO_DESCRIPTOR] as Readable).catch(() => undefined)
    if (!info) return undefined
    const pid = (info as { 'child-pid': number })['child-pid']
    const exceeded = await watch(pid, checks, AbortSignal.any([signal, exited.signal]))
    if (exited.signal.aborted) return undefined
    kill(pid)
    return { exitCode: null, exceeded }
  }

  const done = Promise.all([closed, supervise()]).then(([[exitCode], stopped]) => stopped ?? { exitCode })
  return { stdout: child.stdout!, stderr: child.stderr!, done }
}

/** Repeats each check independently. Resolves to the first exceeded limit, or to `undefined` once `signal` aborts. */
async function watch(pid: number, checks: ProcessCheck[], signal: AbortSignal): Promise<string | undefined> {
  const found = new AbortController()
  const ended = AbortSignal.any([signal, found.signal])
  const repeat = async (check: ProcessCheck) => {
    let pauseMs = MIN_PAUSE_MS
    while (await sleep(pauseMs, true, { signal: ended }).catch(() => false)) {
      const start = performance.now()
      const exceeded = await check(pid).catch(
        (error) => `its limits could not be checked: ${describeError(error)}`,
      )
      if (exceeded) found.abort(exceeded)
      pauseMs = Math.min(MIN_PAUSE_MS + PAUSE_FACTOR * (performance.now() - start), MAX_PAUSE_MS)
    }
  }
  for (const check of checks) void repeat(check)
  if (!ended.aborted) await once(ended, 'abort')
  return found.signal.reason as string | undefined
}

/** Killing a sandbox's first process makes the kernel kill all the others. */
function kill(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL')
  } catch {
    // The process has already exited.
  }
}
