/** Backs the database up and restores it, with PostgreSQL's own programs. */
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { ORIGINAL_TABLE } from '../restored.ts'
import { hasTable, openPool, run } from './connections.ts'

export const DUMP_FILE = 'journal.pgdump'

export function dumpDatabase(url: string, file: string): Promise<void> {
  return runProgram('pg_dump', url, [
    '--format=custom',
    `--exclude-table-data=${ORIGINAL_TABLE}`,
    `--file=${file}`,
  ])
}

/** Restores all of the dump or nothing. */
export function restoreDatabase(url: string, file: string): Promise<void> {
  return runProgram('pg_restore', url, ['--single-transaction', file])
}

export async function holdsJournal(url: string): Promise<boolean> {
  await using opened = new AsyncDisposableStack()
  const pool = opened.adopt(openPool(url), (each) => each.end())
  return await hasTable((statement) => run(pool, statement), 'journal')
}

async function runProgram(program: string, secretUrl: string, args: readonly string[]): Promise<void> {
  const url = new URL(secretUrl)
  // Anyone can read a program's arguments, so the password goes in its environment.
  const password = url.searchParams.get('password') ?? decodeURIComponent(url.password)
  const env = { ...process.env, ...(password && { PGPASSWORD: password }) }
  url.password = ''
  // libpq refuses the driver's own parameter, and reads a `+` as itself.
  url.search = url.search
    .slice(1)
    .split('&')
    .filter((parameter) => !/^(password|uselibpqcompat)=/.test(parameter))
    .join('&')
  const all = ['--no-owner', '--no-password', `--dbname=${url.href}`, ...args]
  await promisify(execFile)(program, all, { env }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT'
      ? new Error(`the journal is in PostgreSQL, so ${program} must be on PATH`)
      : error
  })
}
