/** The store reports its own faults, and `repair` mends what can be mended. */
import type { ChildProcess } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { copyFileSync, renameSync } from 'node:fs'
import { connect, createServer, type Socket } from 'node:net'
import { join } from 'node:path'
import type { Worker } from 'node:worker_threads'
import { beforeAll, describe, expect, test } from 'vitest'
import { listenOnLoopback } from '../../src/demo/loopback.ts'
import { PostgresBackend } from '../../src/harness/shared-sessions/backend.ts'
import { openJournal, type JournalLocation } from '../../src/journal/open.ts'
import { mountSmallDisk } from '../crash/small-disk.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { query, startPostgres, type PostgresServer } from '../support/postgres.ts'
import { runProgram } from '../support/program.ts'
import { accepted, webhook, writerOf } from './contract-support.ts'

const newHome = () => ({ dataDirectory: temporaryDirectory(), dshHome: temporaryDirectory() })

async function watch(location: JournalLocation) {
  const journal = await openJournal(location)
  cleanUp(() => journal.close())
  const faults: string[] = []
  journal.onFault((error) => faults.push(error.message))
  return { journal, faults, write: (id: string) => writerOf(journal, id)(accepted(id)) }
}

/** The processes and threads that this test starts from now on. */
function helpers() {
  const started = { keepers: [] as ChildProcess[], threads: [] as Worker[] }
  const onProcess = (message: any) => started.keepers.push(message.process)
  const onThread = (message: any) => started.threads.push(message.worker)
  subscribe('child_process', onProcess)
  subscribe('worker_threads', onThread)
  cleanUp(() => [unsubscribe('child_process', onProcess), unsubscribe('worker_threads', onThread)])
  return started
}

describe('SQLite', () => {
  test('a lock keeper that dies is reported at once, and repair takes the lock again', async () => {
    const [{ keepers }, home] = [helpers(), newHome()]
    const { journal, faults, write } = await watch(home)
    keepers[0]!.kill('SIGKILL')
    await expect.poll(() => faults).toEqual([expect.stringContaining('held the lock')])
    await expect(write('refused')).rejects.toThrow('held the lock')

    await Promise.all([journal.repair(), journal.repair()])
    expect(keepers).toHaveLength(2)
    expect(await write('stored')).toBe('stored')
    await expect(openJournal(home)).rejects.toThrow('another node')
  })

  test('repair rejects while another node has the directory, and for good once the journal is replaced', async () => {
    const [{ keepers }, home] = [helpers(), newHome()]
    const { journal, faults, write } = await watch(home)
    keepers[0]!.kill('SIGKILL')
    await expect.poll(() => faults).toHaveLength(1)
    const other = await openJournal(home)
    await expect(journal.repair()).rejects.toThrow('another node')
    await expect(write('refused')).rejects.toThrow('held the lock')
    await other.close()

    const file = join(home.dataDirectory, 'journal.sqlite')
    copyFileSync(file, `${file}.copy`)
    renameSync(`${file}.copy`, file)
    await expect(journal.repair()).rejects.toThrow('replaced')
  })

  test('a writer thread that dies is reported at once, and repair starts another', async () => {
    const { threads } = helpers()
    const { journal, faults, write } = await watch(newHome())
    await write('before')
    await threads[0]!.terminate()
    await expect.poll(() => faults).toEqual(['the thread that writes the journal has ended'])

    await journal.repair()
    expect(await write('after')).toBe('stored')
    expect(await journal.conversations.withOpenTasks()).toEqual(['after', 'before'])
  })

  test('closing is no fault, and nothing is restarted afterwards', async () => {
    const { journal, faults } = await watch(newHome())
    await journal.close()
    await expect(journal.repair()).rejects.toThrow('closed')
    expect(faults).toEqual([])
  })

  test('repair rejects on a full disk, even while a small write fits in the log', async () => {
    const disk = await mountSmallDisk()
    const script = `
      import { rmSync, writeFileSync } from 'node:fs'
      import { DatabaseSync } from 'node:sqlite'
      import { openJournal } from '${new URL('../../src/journal/open.ts', import.meta.url).href}'
      const disk = process.argv[1]
      const journal = await openJournal({ dataDirectory: disk, dshHome: disk })
      const put = (text) => journal.peerConversations.put({ sessionId: 's', peer: 'p' }, { contextId: text })
      const attempt = (act) => act.then(() => 'ok', (error) => error.message).then(console.log)
      await put('x'.repeat(3e6))
      await put('y')
      new DatabaseSync(disk + '/journal.sqlite').exec('pragma wal_checkpoint(restart)')
      try { writeFileSync(disk + '/filler', Buffer.alloc(17e6)) } catch {}
      await attempt(put('z'))
      await attempt(journal.repair())
      rmSync(disk + '/filler')
      await attempt(journal.repair())
      await journal.close()`
    const [launcher, ...flags] = disk.launcher
    const node = runProgram(launcher!, [
      ...flags,
      process.execPath,
      '--input-type=module',
      '-e',
      script,
      disk.path,
    ])
    await node.exited
    expect(node.stdout, node.stderr).toBe('ok\nthe disk that holds the journal is full\nok\n')
  })
})

describe('PostgreSQL', () => {
  let primary: PostgresServer
  beforeAll(async () => {
    primary = await startPostgres()
  })

  /** One address that can be pointed at another server, which ends the connections that it has. */
  async function movableAddress(url: string) {
    const address = new URL(url)
    let port = Number(address.port)
    const sockets = new Set<Socket>()
    const relay = createServer((client) => {
      const server = connect(port, '127.0.0.1')
      for (const socket of [client, server]) sockets.add(socket.on('error', () => socket.destroy()))
      client.pipe(server).pipe(client)
    })
    address.port = String(await listenOnLoopback(relay))
    const cut = () => sockets.forEach((socket) => socket.destroy())
    cleanUp(() => [cut(), relay.close()])
    return { url: address.href, cut, pointAt: (server: PostgresServer) => (port = server.port) }
  }

  test('no pool stays with a standby once the address leads to the primary again', async () => {
    const url = await primary.createDatabase()
    const address = await movableAddress(url)
    const { journal, faults, write } = await watch({ ...newHome(), store: { url: address.url } })
    const sessions = new PostgresBackend(address.url)
    cleanUp(() => sessions.close())
    await sessions.store.createTables()
    const save = (id: string) => sessions.store.append({ id, header: {}, after: 0, events: [{}] })

    address.pointAt(await startPostgres([], url))
    address.cut()
    const refusal = (act: Promise<unknown>) => act.catch((error) => error.message)
    for (const act of [() => write('refused'), () => save('refused'), () => journal.tasks.get('any')]) {
      await expect.poll(() => refusal(act())).toBe('the database is read-only')
    }
    await expect(journal.repair()).rejects.toThrow('read-only')
    expect(faults).toContain('the database is read-only')

    address.pointAt(primary)
    await journal.repair()
    expect(await write('stored')).toBe('stored')
    await save('stored')
    expect(await journal.tasks.get('stored')).toMatchObject({ state: 'submitted' })
  })

  test('a connection that turns read-only is closed at its first refusal', async () => {
    const url = await primary.createDatabase()
    const { write } = await watch({ ...newHome(), store: { url } })
    const connections = async () =>
      (
        await query(
          url,
          "select pid from pg_stat_activity where datname = current_database() and query = 'commit'",
        )
      ).length
    const setReadOnly = async (value: string) => {
      await query(url, `alter system set default_transaction_read_only = ${value}`)
      await query(url, 'select pg_reload_conf()')
      await expect
        .poll(() => query(url, 'show transaction_read_only'))
        .toEqual([{ transaction_read_only: value }])
    }
    expect(await connections()).toBe(1)
    await setReadOnly('on')
    cleanUp(() => setReadOnly('off'))
    await expect(write('refused')).rejects.toThrow('read-only')
    await expect.poll(connections).toBe(0)
  })

  test('a refused value is no fault of the store', async () => {
    const { journal, faults } = await watch({ ...newHome(), store: { url: await primary.createDatabase() } })
    const tooLong = webhook('task', randomBytes(9000).toString('hex'))
    await expect(journal.deliveries.put(tooLong)).rejects.toThrow('refused a value')
    expect(faults).toEqual([])
  })
})
