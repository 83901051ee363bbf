/** What a task through real dsh costs PostgreSQL: `node test/bench/database-cost.ts`, after a build, on Linux. */
import { readFileSync } from 'node:fs'
import { launchPostgres, query } from '../support/postgres-server.ts'
import { childrenOf } from '../support/processes.ts'
import { rate } from './measure.ts'
import { launchReplicas } from './replicas.ts'

const TASKS = 180
/** Few enough that commits are seldom shared, as with a real model. */
const LANES = 3
const MS_PER_TICK = 10

/** The CPU time of a process, and of its children whether they have ended or not. */
function cpuMs(pid: number): number {
  const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(11, 15)
  return sum([...ticks.map((count) => Number(count) * MS_PER_TICK), ...childrenOf(pid).map(cpuMs)])
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0)

await using postgres = await launchPostgres()
const url = await postgres.createDatabase()
await using replicas = await launchReplicas(3, url, 0)

async function counters(): Promise<Record<string, number>> {
  const cpu = {
    'database CPU ms': cpuMs(postgres.pid),
    'dsh CPU ms': sum(replicas.nodes.map(({ pid }) => cpuMs(pid))),
  }
  const [row] = await query(
    url,
    `select pg_current_xact_id()::text::float8 as "write transactions",
       (pg_current_wal_lsn() - '0/0')::float8 / 1000 as "log kB",
       pg_database_size(current_database())::float8 / 1000 as "growth kB"`,
  )
  return { ...cpu, ...row }
}

async function perTask(send: (index: number) => Promise<unknown>) {
  let index = 0
  const before = await counters()
  await rate(TASKS, LANES, () => send(index++))
  const after = Object.entries(await counters())
  return Object.fromEntries(
    after.map(([name, value]) => [name, Number(((value - before[name]!) / TASKS).toFixed(1))]),
  )
}

const contextIds: string[] = []
const nodeOf = (index: number) => replicas.nodes[index % replicas.nodes.length]!
const begin = async (index: number) =>
  (contextIds[index] = (await nodeOf(index).send('How are you?')).contextId)
const followUp = (away: number) => (index: number) =>
  nodeOf(index + away).send('And now?', { contextId: contextIds[index] })

// To warm up.
await perTask(begin)
console.table({
  'new conversation': await perTask(begin),
  'follow-up, sent to its owner': await perTask(followUp(0)),
  'follow-up, sent to another replica': await perTask(followUp(1)),
})
