/** Whether what is already stored slows the node down, or stays in its memory. */
import { launch, scratchDirectory, type Server } from '../launch.ts'
import { alternate, atMost, long, p50Ms, rate, row, shared, timeMs, within } from '../measure.ts'

async function fill(directory: string, tasks: number): Promise<string[]> {
  await using server = await launch('ours', { directory })
  return await server.ask('fill', tasks)
}

async function startUpMs(directory: string) {
  await using server = await launch('ours', { directory })
  return server.ready.startUpMs
}

const getMs = (server: Server, ids: string[]) => () =>
  p50Ms(1000, () => server.call('GetTask', { id: ids[Math.floor(Math.random() * ids.length)] }))
const listMs = (server: Server) => () => p50Ms(200, () => server.call('ListTasks', {}))

const million = shared(async () => {
  using many = scratchDirectory()
  using few = scratchDirectory()
  const manyIds = await fill(many.path, 1_000_000)
  const fewIds = await fill(few.path, 1000)
  const startUp = await alternate(
    () => startUpMs(many.path),
    () => startUpMs(few.path),
  )
  await using large = await launch('ours', { directory: many.path })
  await using small = await launch('ours', { directory: few.path })
  const get = await alternate(getMs(large, manyIds), getMs(small, fewIds))
  return { startUp, get, list: await alternate(listMs(large), listMs(small)) }
})

/** Agents are released at once, so that every send loads its conversation from the journal. */
const NO_IDLE_AGENTS = { row: { agent: { contextIdleTtlMs: 0 } } }

export const rows = [
  ...long(
    row('million-start-up', 'ms', atMost(2), async () => (await million()).startUp),
    row('million-get', 'p50 ms', atMost(2), async () => (await million()).get),
    row('million-list', 'p50 ms', atMost(2), async () => (await million()).list),
    row('long-conversation-send', 'p50 ms', atMost(2), async () => {
      await using server = await launch('ours', NO_IDLE_AGENTS)
      await server.ask('fill', 10_000, 'long')
      const sendMs = async (contextId: string) => {
        await server.ask('fill', 10, contextId)
        await server.ask('idle')
        return timeMs(() => server.send('And now?', { contextId }))
      }
      return await alternate(
        () => sendMs('long'),
        () => sendMs(crypto.randomUUID()),
        101,
      )
    }),
    row('idle-heap', 'MB', within(10), async () => {
      await using server = await launch('ours', NO_IDLE_AGENTS)
      const heapAfter = async (tasks: number) => {
        await rate(tasks, 64, () => server.send('How are you?'))
        await server.ask('idle')
        return [await server.ask('heapMb')]
      }
      const baseline = await heapAfter(1000)
      return { baseline, ours: await heapAfter(99_000) }
    }),
  ),
]
