import { expect, test } from 'vitest'
import { cli, cliJson } from '../cli/support.ts'
import { GUEST_TOKEN, replicaOptions, TOKEN } from '../replicas/cluster.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { call, marker, startModel } from '../support/model.ts'
import { query, startPostgres } from '../support/postgres.ts'
import { until } from '../support/wait.ts'
import { confide, expectErased, filesWith, SEEING_MODEL } from './support.ts'

test(
  'replicas erase a conversation from the database and from every home',
  { timeout: 300_000 },
  async () => {
    const [postgres, model] = await Promise.all([startPostgres(), startModel()])
    const url = await postgres.createDatabase()
    const cwd = temporaryDirectory()
    const options = replicaOptions(url, {
      agent: { cwd, contextIdleTtlMs: 1000 },
      store: { leaseMs: 15_000 },
    })
    const start = () => startDsh({ model, ...options, patch: [SEEING_MODEL] })
    const [first, second] = await Promise.all([start(), start()])
    const connect = (dsh) => dsh.client({ token: TOKEN })
    const forget = (dsh, context) => cli(dsh, ['forget', context, '--yes'], { env: options.env })
    const files = (word: string) => filesWith(word, cwd, first.root, second.root)
    async function tables(word: string) {
      const found = []
      for (const { name } of await query(
        url,
        "select tablename as name from pg_tables where schemaname = 'public'",
      )) {
        if ((await query(url, `select 1 from ${name} t where strpos(t::text, $1) > 0`, [word])).length > 0)
          found.push(name)
      }
      return found
    }
    const allAtRest = () => until(async () => (await query(url, 'select 1 from leases')).length === 0)

    const [secret, owned, missed, kept] = [marker(), marker(), marker(), marker()]
    const [a, b] = await Promise.all([connect(first), connect(second)])
    await confide(a, model, 'doomed', secret)
    await b.send(kept, { contextId: 'neighbour' })
    await a.send(missed, { contextId: 'missed' })
    await allAtRest()
    expect(await tables(secret)).toEqual(expect.arrayContaining(['facts', 'session_batches']))
    expect(files(secret).join()).toMatch(/session_projcache/)

    // The replica that erases is not the one whose home has the title and the image.
    expect(await forget(second, 'doomed')).toMatchObject({ code: 0 })
    expect([
      ...(await tables(secret)),
      ...files(secret),
      ...(await query(url, 'select 1 from blob_chunks')),
    ]).toEqual([])
    await expectErased(a, 'doomed')

    // The command reaches the replica that runs the turn, and a stream on the other hears of the end.
    const held = model.hold({ before: [owned] })
    const running = await a.submit(`${held.prompt} ${owned}`, { contextId: 'running' })
    await held.reached()
    const stream = b.sdk.resubscribeTask({ id: running.id, tenant: '' })
    await stream.next()
    const events = Array.fromAsync(stream, ({ payload }: any) => payload.value)
    expect(await forget(second, 'running')).toMatchObject({ code: 0 })
    expect(stateOf((await events).at(-1))).toBe('canceled')
    expect([...(await tables(owned)), ...files(owned)]).toEqual([])
    expect(answerOf(await a.send('recall', { contextId: 'neighbour' }))).toBe(kept)

    // A confined caller's directory is in the home of the replica that served it.
    const noted = marker()
    const guest = await first.client({ token: GUEST_TOKEN })
    await guest.send(call('write', { file_path: 'note.txt', content: noted }), { contextId: 'guest' })
    await allAtRest()
    expect(files(noted).join()).toContain('note.txt')
    const [{ caller }] = (await cliJson(second, 'tasks', '-c', 'guest')).tasks
    expect(await cli(second, ['forget', '--caller', caller.id, '--yes'])).toMatchObject({ code: 0 })
    expect(files(noted)).toEqual([])

    // On a stopped replica, the command asks the one that runs.
    const told = marker()
    await a.send(told, { contextId: 'told' })
    await allAtRest()
    await second.stop()
    expect(files(told)).not.toEqual([])
    expect(await forget(second, 'told')).toMatchObject({ code: 0 })
    expect([...(await tables(told)), ...files(told)]).toEqual([])
    expect(await query(url, 'select 1 from replicas')).toHaveLength(1)

    // With no replica running, the other home keeps its title until its next start.
    await first.stop()
    expect(await forget(second, 'missed')).toMatchObject({ code: 0 })
    expect(await tables(missed)).toEqual([])
    expect(files(missed)).toHaveLength(1)
    await first.start()
    await until(() => files(missed).length === 0)
    expect(files(kept)).not.toEqual([])
  },
)
