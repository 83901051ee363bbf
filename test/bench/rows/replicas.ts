/** The node on PostgreSQL, in a server that the row starts with its default settings. */
import { launchPostgres } from '../../support/postgres-server.ts'
import { launch, type Server } from '../launch.ts'
import { alternate, atLeast, rate, row } from '../measure.ts'
import { launchReplicas, type Replicas } from '../replicas.ts'

/** Slow enough that slots limit the work, as with a real model, and the cores that all the processes share do not. */
const THINK_MS = 3000
const TASKS_PER_REPLICA = 12

/** All at once, round-robin, each in a new conversation. */
function saturate(replicas: Replicas) {
  const tasks = TASKS_PER_REPLICA * replicas.nodes.length
  return rate(tasks, tasks, () => replicas.next().send('How are you?'))
}

export const rows = [
  row('replicas-three-vs-one', 'tasks/s', atLeast(2.7), async () => {
    await using postgres = await launchPostgres()
    await using three = await launchReplicas(3, await postgres.createDatabase(), THINK_MS)
    await using one = await launchReplicas(1, await postgres.createDatabase(), THINK_MS)
    return await alternate(
      () => saturate(three),
      () => saturate(one),
      3,
    )
  }),
  row('replicas-sends-vs-sqlite', 'tasks/s', atLeast(1), async () => {
    await using postgres = await launchPostgres()
    await using ours = await launch('ours', { row: { store: { url: await postgres.createDatabase() } } })
    await using stock = await launch('stock', { store: 'sqlite' })
    const load = (server: Server) => () => rate(2000, 64, () => server.send('How are you?'))
    return await alternate(load(ours), load(stock))
  }),
]
