import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'

/** A terminal sends Ctrl-C to the child as well, and dsh takes a second signal to mean "now". */
const INTERRUPT_GRACE_MS = 2000
const PARENT_CHECK_MS = 250

const parent = process.ppid

/** Passes a request to stop on to the child, and resolves to its exit code. */
export async function exitCodeOf(child: ChildProcess): Promise<number> {
  const terminate = () => child.killed || child.kill('SIGTERM')
  const interrupt = () => setTimeout(terminate, INTERRUPT_GRACE_MS).unref()
  process.on('SIGTERM', terminate).on('SIGINT', interrupt)
  // npm and npx pass a signal only to the shell that they ran us in, which dies without passing it on.
  const watch = process.env.npm_lifecycle_event
    ? setInterval(() => process.ppid === parent || terminate(), PARENT_CHECK_MS)
    : undefined
  try {
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
    return code ?? 128 + constants.signals[signal]
  } finally {
    clearInterval(watch)
    process.off('SIGTERM', terminate).off('SIGINT', interrupt)
  }
}
