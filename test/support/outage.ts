/** Takes a running node's SQLite journal away from it. */
import { mkdirSync, readFileSync, rmdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Dsh } from './dsh.ts'

export function killLockKeeper({ process: { child } }: Dsh) {
  const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim().split(' ')
  const keeper = children.find((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('lock-keeper'))
  process.kill(Number(keeper), 'SIGKILL')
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
