/** Erasure on a real journal and real files, with no dsh. */
import { chmodSync, existsSync, mkdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { expect, test } from 'vitest'
import { systemClock } from '../../src/common/clock.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { createEraser } from '../../src/harness/footprint.ts'
import { stoppedDsh } from '../../src/harness/compat/erase-stopped.ts'
import { auditLog } from '../../src/operator/audit.ts'
import { eraseIdleSince } from '../../src/operator/erasure.ts'
import { createLog } from '../../src/operator/log.ts'
import { removeEndedBefore } from '../../src/operator/retention.ts'
import { offlineRuntime } from '../../src/runtime/offline.ts'
import { Layout } from '../../src/workspaces/layout.ts'
import { sessionTag, uploadPrefix } from '../../src/workspaces/names.ts'
import { caller, openStore } from '../operator/support.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { marker } from '../support/model.ts'
import { filesWith } from './support.ts'

const eraserIn = (dshHome: string) =>
  createEraser(
    { dshHome, dataDirectory: join(dshHome, 'a2a-node'), sharedSessions: () => undefined },
    stoppedDsh(dshHome),
  )

async function openCore() {
  const store = await openStore()
  const log = createLog({ secrets: new Secrets(), bufferSize: 10, write() {} })
  return { ...store, log, core: offlineRuntime(store.journal, systemClock, log, eraserIn(store.home)) }
}

function put(path: string, text = 'text') {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
  return path
}

test('a long conversation goes whole, with its log entries, and the totals stay right', async () => {
  const { home, journal, addTask, core, log } = await openCore()
  const secret = marker()
  const tasks = []
  for (let count = 0; count < 120; count++) {
    tasks.push(await addTask({ contextId: 'long', text: secret, delivery: { done: count % 2 === 0 } }))
    await addTask({ contextId: 'long', from: caller('bob') })
  }
  await journal.peerConversations.put({ sessionId: 'session-long', peer: 'peer' }, { contextId: secret })
  await journal.workspaceFiles.put('session-long', { paths: [secret] })
  log.warn('a turn could not run', { taskId: tasks[0]!.id, error: secret })
  log.warn('something else')

  await core.erase(tasks[0]!.key, { by: 'cli' })

  expect(filesWith(secret, home)).toEqual([])
  expect(log.recent().map(({ message }) => message)).toEqual(['something else'])
  expect(await journal.overview.countByState()).toEqual([{ state: 'completed', total: 120 }])
  expect(await journal.deliveries.pending('hub')).toEqual([])
  expect(await journal.conversations.unfinished()).toEqual([])
})

test('a conversation whose tasks retention has removed is still found, and their text goes too', async () => {
  const { home, journal, addTask, node } = await openCore()
  const secret = marker()
  const { key } = await addTask({ contextId: 'old', text: secret })
  await addTask({ from: caller('malice') })
  await removeEndedBefore(journal, Date.now() + 60_000)
  expect(filesWith(secret, home)).not.toEqual([])

  expect(await node.conversations({ name: 'old' })).toMatchObject([
    { conversationKey: key, caller: { id: 'alice' } },
  ])
  expect(await node.conversationsOf({ caller: 'alice' })).toMatchObject([{ conversationKey: key }])
  await expect(node.forgetDirectories({ caller: 'alice' })).rejects.toThrow('sent more')
  expect(await node.forget({ conversationKeys: [key, 'unknown'] })).toMatchObject({
    erased: [key],
    unfinished: [{ conversationKey: 'unknown' }],
  })
  expect(filesWith(secret, home)).toEqual([])
})

test('the log forgets a task that retention has removed, once its conversation is erased', async () => {
  const { journal, addTask, core, log } = await openCore()
  const tasks = [
    await addTask({ contextId: 'old' }),
    await addTask({ contextId: 'old', from: caller('bob') }),
  ]
  for (const { id, contextId, from } of tasks) {
    auditLog(log)({ type: 'taskAccepted' } as never, { id, contextId, caller: from } as never)
    log.warn('a turn could not run', { taskId: id })
  }
  await removeEndedBefore(journal, Date.now() + 60_000)

  await core.erase(tasks[0]!.key, { by: 'cli' })
  expect(log.recent().map(({ fields }) => fields?.taskId)).toEqual([tasks[1]!.id, tasks[1]!.id])
})

test('the search index keeps neither the words of an erased conversation nor any sign that it had them', async () => {
  const { home, addTask, core, node } = await openCore()
  const secret = marker().slice('marker-'.length)
  const { key } = await addTask({ text: `shared ${secret} 机密文件` })
  const kept = await addTask({ text: 'shared' })
  expect((await node.tasks({ search: secret })).tasks).toHaveLength(1)
  const terms = (): string[] => {
    using file = new DatabaseSync(join(home, 'a2a-node/journal.sqlite'), { readOnly: true })
    file.exec('create virtual table temp.terms using fts5vocab(main, search_index, row)')
    return file
      .prepare('select term from terms')
      .all()
      .map(({ term }) => String(term))
  }
  const before = terms()

  await core.erase(key, { by: 'cli' })

  const gone = before.filter((term) => !terms().includes(term))
  expect(gone.length).toBeGreaterThan(7)
  for (const text of [secret, '机密', ...gone]) expect(filesWith(text, home), text).toEqual([])
  expect((await node.tasks({ search: 'shared' })).tasks).toMatchObject([{ id: kept.id }])
})

test('beside a reader the scrub is refused, and the log does not grow with each try', async () => {
  const { home, journal, addTask, core } = await openCore()
  const secret = marker()
  const { key } = await addTask({ text: secret })
  const path = join(home, 'a2a-node/journal.sqlite')
  {
    using reader = new DatabaseSync(path, { readOnly: true })
    reader.exec('begin; select count(*) from facts')
    await addTask({ from: caller('bob') })
    const logBytes = statSync(`${path}-wal`).size

    await expect(journal.erasure.scrub()).rejects.toThrow('another program is reading')
    expect(statSync(`${path}-wal`).size).toBe(logBytes)
    await addTask({ from: caller('bob') })
  }
  await core.erase(key, { by: 'cli' })
  expect(filesWith(secret, home)).toEqual([])
})

test('retention spares what is open, recent, undated or written to meanwhile, and erases nothing twice', async () => {
  const { home, journal, addTask, core, log } = await openCore()
  const now = Date.now()
  const add = (contextId: string, at: number, state?: string) => addTask({ contextId, at, state })
  const undated = await add('undated', 1)
  await removeEndedBefore(journal, 2)
  const [idle, older] = [await add('idle', 5), await add('from format 1', 5)]
  await add('open', 5, 'input-required')
  const recent = await add('recent', now)
  {
    using file = new DatabaseSync(join(home, 'a2a-node/journal.sqlite'))
    file.prepare('update conversations set active_at = null where key in (?, ?)').run(undated.key, older.key)
  }
  const sweep = (time: number) => eraseIdleSince(core, time, now, log, new AbortController().signal)

  expect(await sweep(1000)).toBe(2)
  for (const { id } of [idle, older]) expect(await journal.tasks.get(id)).toBeUndefined()
  await expect(core.erase(recent.key, { by: 'node', ifVersion: 1 })).rejects.toThrow('not as it was')
  expect(await sweep(now + 3_600_000)).toBe(2)
})

test('only its own files go, whatever an agent has made of the directories', async () => {
  const home = join(temporaryDirectory(), 'home')
  const layout = new Layout(home)
  const [shared, checkout] = [
    layout.callerDirectory(caller('alice')),
    layout.conversationDirectory(caller('alice'), 'repo'),
  ]
  const hinted = layout.conversationDirectory(caller('alice'))
  const outside = put(join(temporaryDirectory(), 'precious'))
  const header = JSON.stringify({ type: 'session', id: 'mine', cwd: shared })
  const doomed = [
    put(
      join(home, 'sessions/any/mine/session.jsonl'),
      `${header}\n"saved as a2a-inbox/message-0123456789ab/old.txt"\n`,
    ),
    put(join(shared, 'a2a-inbox/message-0123456789ab/old.txt')),
    put(join(shared, `a2a-inbox/${uploadPrefix('mine')}1/new.txt`)),
    put(join(shared, `.a2a-spill/${sessionTag('mine')}1-grep`)),
    put(join(home, `a2a-node/.a2a-spill/${sessionTag('mine')}1-grep`)),
    put(join(checkout, 'read-only/file')),
    put(join(home, 'storages/.left-by-a-crash.tmp'), '{"sessions": {"mine": {"title": "ti'),
    put(join(checkout, '../.base.git/HEAD')),
  ]
  const kept = [
    outside,
    put(join(shared, 'a2a-inbox/message-ba9876543210/old.txt')),
    put(join(shared, `a2a-inbox/${uploadPrefix('theirs')}1/new.txt`)),
    put(join(shared, `.a2a-spill/${sessionTag('theirs')}1-grep`)),
    put(join(hinted, 'file')),
  ]
  chmodSync(join(checkout, 'read-only'), 0o500)
  symlinkSync(dirname(outside), join(checkout, 'link'))
  symlinkSync(dirname(outside), join(shared, `a2a-inbox/${uploadPrefix('mine')}2`))

  const eraser = eraserIn(home)
  const bindings: any = [
    { sessionId: 'mine', cwd: shared },
    { sessionId: 'later', cwd: checkout },
    { sessionId: 'guest', cwd: hinted, workspaceHint: hinted },
  ]
  await eraser.removeFootprint(await eraser.findFootprint(bindings))

  expect([...doomed, ...kept].filter((path) => existsSync(path))).toEqual(kept)
})
