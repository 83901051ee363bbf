/** A PostgreSQL server of one's own, on loopback. It needs no test runner, so the benchmark uses it too. */
import { execFile, execFileSync, spawn, type ChildProcess } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { chownSync, mkdtempSync, writeFileSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import pg from 'pg'
import { freePort } from './free-port.ts'
import { until } from './wait.ts'

export type PostgresServer = Awaited<ReturnType<typeof launchPostgres>>

/** Debian keeps the server's programs off `PATH`. */
function programDirectory() {
  try {
    return process.env.POSTGRES_BIN ?? execFileSync('pg_config', ['--bindir'], { encoding: 'utf8' }).trim()
  } catch (cause) {
    throw new Error('Install PostgreSQL (apt install postgresql), or set POSTGRES_BIN to its programs', {
      cause,
    })
  }
}

/** PostgreSQL refuses to run as root. */
export function unprivileged(directory: string) {
  if (process.getuid?.() !== 0) return {}
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])))
  chownSync(directory, uid!, gid!)
  return { uid, gid }
}

/** Runs one statement on a connection of its own, and resolves to its rows. */
export async function query(url: string, sql: string, values: unknown[] = []) {
  const client = new pg.Client(url)
  await client.connect()
  return (await client.query(sql, values).finally(() => client.end())).rows
}

/** `settings` are further lines of `postgresql.conf`. With the URL of a `primary`, it is that server's standby. */
export async function launchPostgres(settings: string[] = [], primary?: string) {
  const [programs, port] = [programDirectory(), await freePort()]
  const root = mkdtempSync(join(tmpdir(), 'a2a-node-postgres-'))
  const options = { cwd: root, ...unprivileged(root) }
  const password = primary ? new URL(primary).password : randomBytes(12).toString('hex')
  const urlOf = (database: string) => `postgres://node:${password}@127.0.0.1:${port}/${database}`
  writeFileSync(join(root, 'password'), password)
  const layout = '-D data -U node -E UTF8 --locale=C -A scram-sha-256 --pwfile=password --no-sync'
  const copy = `-D data -d ${primary} --write-recovery-conf --checkpoint=fast --no-sync`
  const [program, flags] = primary ? ['pg_basebackup', copy] : ['initdb', layout]
  await promisify(execFile)(join(programs, program), flags.split(' '), options)
  const lines = [`port=${port}`, 'listen_addresses=127.0.0.1', 'unix_socket_directories=', ...settings]
  let child: ChildProcess
  let databases = 0

  const server = {
    password,
    port,
    get pid() {
      return child.pid!
    },
    /** Resolves to the URL of a new, empty database. */
    async createDatabase(clauses = '') {
      const name = `test_${++databases}`
      await query(urlOf('postgres'), `create database ${name} ${clauses}`)
      return urlOf(name)
    },
    async start() {
      const args = ['-D', 'data', ...lines.flatMap((line) => ['-c', line])]
      child = spawn(join(programs, 'postgres'), args, { ...options, stdio: 'ignore' })
      await until(() => query(urlOf('postgres'), 'select 1').catch(() => false as const))
    },
    /** Stops the server as a crash would, with no checkpoint. */
    async stop() {
      if (child.kill('SIGQUIT')) await once(child, 'exit')
    },
    async [Symbol.asyncDispose]() {
      await server.stop()
      await rm(root, { recursive: true, force: true })
    },
  }
  await server.start()
  return server
}
