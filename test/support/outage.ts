/** Takes a running node's SQLite journal away from it. */
import { mkdirSync, rmdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Dsh } from './dsh.ts'
import { childRunning } from './processes.ts'

export function killLockKeeper({ process: { child } }: Dsh) {
  process.kill(childRunning(child.pid!, 'lock-keeper'), 'SIGKILL')
}

/** Returns the function that ends the outage. */
export function beginOutage(dsh: Dsh) {
  // No keeper can lock a directory, which makes the outage last.
  const lock = join(dsh.dataDirectory, 'lock')
  rmSync(lock)
  mkdirSync(lock)
  killLockKeeper(dsh)
  return () => rmdirSync(lock)
}
