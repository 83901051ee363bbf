/** What a long stream costs, and what a reader who stops reading costs everyone else. */
import { connect, drain } from '../client.ts'
import { launch, type Server } from '../launch.ts'
import { alternate, atMost, median, pick, row, shared, timeMs, within } from '../measure.ts'

const cpuOf = (server: Server, chunks: number) => async () =>
  (await server.withCpu(async () => drain(await server.stream(`stream ${chunks} 16`)))).cpuMs

async function besideStock(store: string) {
  await using ours = await launch('ours')
  await using stock = await launch('stock', { store })
  return await alternate(cpuOf(ours, 2000), cpuOf(stock, 2000), 3)
}

/** 999 streams follow one task. The thousandth has a 40 MB answer of its own, and reads it or does not. */
async function crowd(server: Server, { stalled }: { stalled: boolean }) {
  // A used socket has grown its buffers, which would take in half of the answer unread.
  await using reader = connect(server.ready.url)
  const big = await reader.stream('stream 400 100000 5')
  const read = stalled || drain(big)
  const { id } = await server.submit('stream 100 100 30')
  const subscribe = async () => drain((await server.post('SubscribeToTask', { id })).body)
  const othersMs = await timeMs(() => Promise.all(Array.from({ length: 999 }, subscribe)))
  await read
  await server.ask('tasksEnded')
  const heapMb = await server.ask('heapMb')
  if (stalled) await drain(big)
  return { othersMs, heapMb }
}

const crowds = shared(async () => {
  await using server = await launch('ours')
  return await alternate(
    () => crowd(server, { stalled: true }),
    () => crowd(server, { stalled: false }),
    3,
  )
})

export const rows = [
  row('stream-2000', 'CPU ms', atMost(0.1), async () => {
    const runs = [await besideStock('memory'), await besideStock('sqlite')]
    return runs.toSorted((a, b) => median(a.baseline) - median(b.baseline))[0]!
  }),
  row('stream-20000', 'CPU ms', atMost(12), async () => {
    await using server = await launch('ours')
    return await alternate(cpuOf(server, 20_000), cpuOf(server, 2000), 9)
  }),
  row('stalled-reader-others', 'ms', atMost(1.1), async () =>
    pick(await crowds(), (sample) => sample.othersMs),
  ),
  row('stalled-reader-heap', 'MB', within(20), async () => pick(await crowds(), (sample) => sample.heapMb)),
]
