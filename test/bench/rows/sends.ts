/** Blocking sends to an instant agent, each in a new conversation, beside the stock SDK server. */
import { launch, type Server } from '../launch.ts'
import { alternate, atLeast, atMost, p50Ms, pick, rate, row, shared } from '../measure.ts'

const CLIENTS = 64

async function load(server: Server, tasks: number) {
  const { value, cpuMs } = await server.withCpu(() => rate(tasks, CLIENTS, () => server.send('How are you?')))
  return { tasksPerSecond: value, cpuUs: (1000 * cpuMs) / tasks }
}

const beside = (store: string, stockTasks: number) =>
  shared(async () => {
    await using ours = await launch('ours')
    await using stock = await launch('stock', { store })
    return await alternate(
      () => load(ours, 10_000),
      () => load(stock, stockTasks),
    )
  })

const besideSqlite = beside('sqlite', 2000)
const besideMemory = beside('memory', 10_000)

export const rows = [
  row('sends-vs-sqlite', 'tasks/s', atLeast(5), async () =>
    pick(await besideSqlite(), (sample) => sample.tasksPerSecond),
  ),
  row('sends-vs-sqlite-cpu', 'µs/task', atMost(0.2), async () =>
    pick(await besideSqlite(), (sample) => sample.cpuUs),
  ),
  row('sends-vs-memory', 'tasks/s', atLeast(1), async () =>
    pick(await besideMemory(), (sample) => sample.tasksPerSecond),
  ),
  row('sends-vs-memory-cpu', 'µs/task', atMost(1), async () =>
    pick(await besideMemory(), (sample) => sample.cpuUs),
  ),
  row('sends-one-client', 'p50 ms', atMost(1), async () => {
    await using ours = await launch('ours')
    await using stock = await launch('stock', { store: 'sqlite' })
    const latency = (server: Server) => () => p50Ms(1000, () => server.send('How are you?'))
    return await alternate(latency(ours), latency(stock))
  }),
]
