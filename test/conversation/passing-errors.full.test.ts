/** An error that passes says nothing about a session, so tasks wait for it to end. */
import { expect, test } from 'vitest'
import { replicaOptions, TOKEN } from '../replicas/cluster.ts'
import { answerOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { query, startPostgres } from '../support/postgres.ts'
import { runToEnd } from '../support/program.ts'
import { until } from '../support/wait.ts'

const config = { agent: { maxConcurrentTasks: 1, contextIdleTtlMs: 0 } }

/** One task runs and two wait, each of those in a conversation whose session has to be read again. */
async function expectTasksToOutlast(dsh: Dsh, client: Client, fault: () => Promise<() => Promise<unknown>>) {
  const words = [marker(), marker()]
  for (const word of words) await client.send(word, { contextId: word })
  const held = dsh.model.hold()
  const tasks = [await client.submit(held.prompt)]
  await held.reached()
  for (const contextId of words) tasks.push(await client.submit('recall', { contextId }))

  const mend = await fault()
  held.release()
  await until(() => dsh.log.filter(({ message }) => message === 'could not open the agent').length >= 6)
  await mend()

  const answers = await Promise.all(tasks.map(async ({ id }) => answerOf(await client.settled(id))))
  expect(answers).toEqual(['released', ...words])
  expect(dsh.output).not.toContain('damaged')
}

test('tasks outlast a lack of file descriptors', async () => {
  const dsh = await startDsh({ config })
  const limit = (files: number) =>
    runToEnd('prlimit', [`--pid=${dsh.process.child.pid}`, `--nofile=${files}:`])
  await expectTasksToOutlast(dsh, await dsh.client(), async () => {
    await limit(3)
    return () => limit(1024)
  })
})

test('tasks outlast lost connections to the database that holds the sessions', async () => {
  const url = await (await startPostgres()).createDatabase()
  const dsh = await startDsh(replicaOptions(url, config))
  await expectTasksToOutlast(dsh, await dsh.client({ token: TOKEN }), async () => {
    // Only the statements on sessions lose their connection, so the node itself stays up.
    await query(url, 'alter table sessions rename to sessions_away')
    await query(
      url,
      'create view sessions as select * from sessions_away where pg_terminate_backend(pg_backend_pid())',
    )
    return () => query(url, 'drop view sessions; alter table sessions_away rename to sessions')
  })
})
