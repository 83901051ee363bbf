/** The ways to PostgreSQL that the manual offers. Needs `pgbouncer` and `openssl`. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, chownSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { openJournal } from '../../src/journal/open.ts'
import { openPool, run } from '../../src/journal/postgres/connections.ts'
import { cli } from '../cli/support.ts'
import { healthOf, replicaOptions, TOKEN } from '../replicas/cluster.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { answerOf } from '../support/client.ts'
import { prepareDsh, startDsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { marker } from '../support/model.ts'
import { unprivileged } from '../support/postgres-server.ts'
import { query, startPostgres, type PostgresServer } from '../support/postgres.ts'
import { runToEnd } from '../support/program.ts'
import { until } from '../support/wait.ts'

const directory = temporaryDirectory()
const [certificate, key] = [join(directory, 'cert.pem'), join(directory, 'key.pem')]
let postgres: PostgresServer

beforeAll(async () => {
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=database -addext subjectAltName=IP:127.0.0.1'
  await runToEnd('openssl', [...request.split(' '), '-out', certificate, '-keyout', key])
  chmodSync(key, 0o600)
  const { uid, gid } = unprivileged(directory)
  if (uid !== undefined) chownSync(key, uid, gid!)
  postgres = await startPostgres(['ssl=on', `ssl_cert_file=${certificate}`, `ssl_key_file=${key}`])
})

async function open(url: string, dshHome = temporaryDirectory()) {
  await (await openJournal({ dshHome, dataDirectory: join(dshHome, 'a2a-node'), store: { url } })).close()
}

describe('PgBouncer in session mode', () => {
  let url: string

  beforeAll(async () => {
    const address = new URL(await postgres.createDatabase())
    address.port = String(await freePort())
    url = address.href
    const settings = [
      '[databases]',
      `* = host=127.0.0.1 port=${postgres.port}`,
      '[pgbouncer]',
      'listen_addr = 127.0.0.1',
      `listen_port = ${address.port}`,
      'unix_socket_dir =',
      'auth_type = scram-sha-256',
      'auth_file = users',
      'pool_mode = session',
      'default_pool_size = 18',
    ]
    writeFileSync(join(directory, 'pgbouncer.ini'), settings.join('\n'))
    writeFileSync(join(directory, 'users'), `"node" "${postgres.password}"\n`)
    const env = { PATH: `${process.env.PATH}:/usr/sbin` }
    const options = { cwd: directory, env, stdio: 'ignore', ...unprivileged(directory) } as const
    const bouncer = spawn('pgbouncer', ['pgbouncer.ini'], options)
    await once(bouncer, 'spawn')
    cleanUp(() => bouncer.kill('SIGKILL') && once(bouncer, 'exit'))
    await until(() => query(url, 'select 1').catch(() => false as const))
  })

  test('a replica starts behind it, and recalls after a restart', async () => {
    const dsh = await startDsh(replicaOptions(url))
    const send = async (text: string) => {
      await until(async () => (await healthOf(dsh)).ok)
      return (await dsh.client({ token: TOKEN })).send(text, { contextId: 'kept' })
    }
    const secret = marker()
    await send(secret)
    await dsh.restart()
    expect(answerOf(await send('recall'))).toContain(secret)
  })

  test('the timeouts are still in force', async () => {
    const pool = openPool(url)
    cleanUp(() => pool.end())
    const sql =
      "select setting from pg_settings where name ~ '^(statement|idle_in_transaction_session)_timeout$' order by name"
    expect(await run(pool, { sql, parameters: [] })).toEqual([{ setting: '4000' }, { setting: '5000' }])
  })

  test('what it refuses is named', async () => {
    await expect(open(`${url}?sslmode=require`)).rejects.toThrow('does not offer TLS')
    await expect(open(`${url}?lock_timeout=1000`)).rejects.toThrow('the pooler refuses a parameter')
  })
})

describe('TLS with a self-signed certificate', () => {
  test('sslmode=require goes on verifying, and dsh exits with the remedy', async () => {
    const dsh = await prepareDsh(replicaOptions(`${await postgres.createDatabase()}?sslmode=require`))
    await expect(dsh.start()).rejects.toThrow(/sslrootcert=<file>.*uselibpqcompat=true/)
    expect(await dsh.process.exited).toBe(1)
    expect(dsh.output).not.toContain(postgres.password)
  })

  test.each([
    ['its authority', `sslmode=verify-full&sslrootcert=${certificate}`],
    ["libpq's meaning", 'sslmode=require&uselibpqcompat=true'],
  ])('with %s, the journal is opened over TLS and can be backed up', async (_remedy, parameters) => {
    const [url, home] = [`${await postgres.createDatabase()}?${parameters}`, temporaryDirectory()]
    await open(url, home)
    expect(await query(url, 'select ssl from pg_stat_ssl where pid = pg_backend_pid()')).toEqual([
      { ssl: true },
    ])
    const env = { A2A_NODE_STORE_SECRET_URL: url }
    expect(await cli({ home }, ['backup', temporaryDirectory()], { env })).toMatchObject({
      code: 0,
      stderr: '',
    })
  })

  test('an authority that cannot be read is named', async () => {
    const url = `${await postgres.createDatabase()}?sslmode=verify-full&sslrootcert=${certificate}.missing`
    await expect(open(url)).rejects.toThrow('that store.url names cannot be read')
  })
})
