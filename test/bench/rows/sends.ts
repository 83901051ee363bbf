/** Blocking sends to an instant agent, each in a new conversation, beside the stock SDK server. */
import { launch, type Server } from '../launch.ts'
import { alternate, atLeast, atMost, p50Ms, pick, rate, row, shared } from '../measure.ts'

const CLIENTS = 64

async function load(server: Server, tasks: number) {
  const { value, cpuMs } = await server.withCpu(() => rate(tasks, CLIENTS, () => server.send('How are you?')))
  return { tasksPerSecond: value, cpuUs: (1000 * cpuMs) / tasks }
}

/** Our server indexes ended tasks for search once it is idle. That must not run beside the baseline's next round. */
const thenIndexed =
  <Sample>(ours: Server, round: () => Promise<Sample>) =>
  () =>
    round().finally(() => ours.ask('indexed'))

const latency = (server: Server) => () => p50Ms(500, () => server.send('How are you?'))

const besideMemory = shared(async () => {
  await using ours = await launch('ours')
  await using stock = await launch('stock', { store: 'memory' })
  return await alternate(
    thenIndexed(ours, () => load(ours, 10_000)),
    () => load(stock, 10_000),
  )
})

const besideSqlite = shared(async () => {
  await using ours = await launch('ours')
  await using stock = await launch('stock', { store: 'sqlite' })
  const manyClients = await alternate(
    thenIndexed(ours, () => load(ours, 10_000)),
    () => load(stock, 1500),
  )
  return { manyClients, oneClient: await alternate(thenIndexed(ours, latency(ours)), latency(stock)) }
})

export const rows = [
  row('sends-vs-sqlite', 'tasks/s', atLeast(7), async () =>
    pick((await besideSqlite()).manyClients, (sample) => sample.tasksPerSecond),
  ),
  row('sends-vs-sqlite-cpu', 'µs/task', atMost(0.2), async () =>
    pick((await besideSqlite()).manyClients, (sample) => sample.cpuUs),
  ),
  row('sends-vs-memory', 'tasks/s', atLeast(1), async () =>
    pick(await besideMemory(), (sample) => sample.tasksPerSecond),
  ),
  row('sends-vs-memory-cpu', 'µs/task', atMost(1), async () =>
    pick(await besideMemory(), (sample) => sample.cpuUs),
  ),
  row('sends-one-client', 'p50 ms', atMost(1), async () => (await besideSqlite()).oneClient),
]
