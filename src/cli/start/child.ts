/** The launcher's child processes, and how a request to stop reaches them. */
import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { extname } from 'node:path'

const STOP_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const
/** The terminal sends Ctrl-C to a child in our process group too. The child gets this long to exit before SIGTERM. */
const INTERRUPT_GRACE_MS = 2000
const PARENT_CHECK_MS = 250
/** npm forwards a Ctrl-C that the terminal has already sent us. Two signals this close together count as one. */
const NPM_ECHO_MS = 1000

const TETHER = new URL(`./tether${extname(import.meta.url)}`, import.meta.url).href
const parent = process.ppid

type Stop = (signal: NodeJS.Signals) => void

/**
 * Runs a Node script in a process group of its own, so that no Ctrl-C reaches it before the node has drained.
 * It is killed if this process dies.
 */
export function spawnTethered(
  node: string,
  args: readonly string[],
  options?: Pick<SpawnOptions, 'cwd' | 'env'>,
): ChildProcess {
  return spawn(node, [`--import=${TETHER}`, ...args], {
    ...options,
    detached: true,
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
  })
}

/** Calls `stop` for each request to stop, and resolves to the child's exit code. */
export async function exitCodeOf(child: ChildProcess, stop: Stop = terminating(child)): Promise<number> {
  const isUnderNpm = process.env.npm_lifecycle_event !== undefined
  let requestedAt = -Infinity
  const request: Stop = (signal) => {
    if (isUnderNpm && performance.now() - requestedAt < NPM_ECHO_MS) return
    requestedAt = performance.now()
    stop(signal)
  }
  for (const signal of STOP_SIGNALS) process.on(signal, request)
  // npm and npx pass a signal only to the shell that they ran us in, which dies without passing it on.
  const checkParent = () => process.ppid !== parent && requestedAt === -Infinity && request('SIGTERM')
  const watch = isUnderNpm ? setInterval(checkParent, PARENT_CHECK_MS) : undefined
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
    return code ?? 128 + constants.signals[signal]
  } finally {
    clearInterval(watch)
    for (const signal of STOP_SIGNALS) process.off(signal, request)
  }
}

function terminating(child: ChildProcess): Stop {
  const terminate = () => child.killed || child.kill('SIGTERM')
  return (signal) => setTimeout(terminate, signal === 'SIGINT' ? INTERRUPT_GRACE_MS : 0).unref()
}
