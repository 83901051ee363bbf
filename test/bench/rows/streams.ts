/** What a stream costs, at a model's pace and all at once, and what a reader who stops reading costs everyone else. */
import { setTimeout } from 'node:timers/promises'
import { connect, drain } from '../client.ts'
import { launch, type Server } from '../launch.ts'
import {
  alternate,
  atMost,
  long,
  median,
  pick,
  row,
  shared,
  timeMs,
  within,
  type Samples,
} from '../measure.ts'

/** A model writes about 50 chunks a second. */
const CHUNK_INTERVAL_MS = 20
/** As many as the node runs at once by default. They share commits, so a lone stream costs it more than each of these. */
const PACED_STREAMS = 4

/** The CPU for one of several streams. Their starts are spread out, as their chunks would be in real use. */
async function pacedCpuMs(server: Server, chunks: number) {
  async function stream(_: unknown, index: number) {
    await setTimeout((index * CHUNK_INTERVAL_MS) / PACED_STREAMS)
    await drain(await server.stream(`stream ${chunks} 16 ${CHUNK_INTERVAL_MS}`))
  }
  const { cpuMs } = await server.withCpu(() => Promise.all(Array.from({ length: PACED_STREAMS }, stream)))
  return cpuMs / PACED_STREAMS
}

/** A round lasts as long as its streams do and leaves the cores mostly idle, so both servers run it at the same time. */
const paced = shared(async () => {
  await using ours = await launch('ours')
  await using stock = await launch('stock', { store: 'memory' })
  async function sample(chunks: number, rounds: number) {
    const samples: Samples = { ours: [], baseline: [] }
    while (samples.ours.length < rounds) {
      const [oursMs, stockMs] = await Promise.all([pacedCpuMs(ours, chunks), pacedCpuMs(stock, chunks)])
      samples.ours.push(oursMs)
      samples.baseline.push(stockMs)
    }
    return samples
  }
  // The long round goes first, and warms both servers up for the short ones.
  return { long: await sample(2000, 1), short: await sample(300, 3) }
})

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
  row('stream-paced-300', 'CPU ms', atMost(1), async () => (await paced()).short),
  row('stream-paced-2000', 'CPU ms', atMost(1), async () => (await paced()).long),
  // These chunks come all at once, which no model does. We send them as a few events, and the stock server as 2,000.
  ...long(
    row('stream-2000', 'CPU ms', atMost(0.1), async () => {
      const runs = [await besideStock('memory'), await besideStock('sqlite')]
      return runs.toSorted((a, b) => median(a.baseline) - median(b.baseline))[0]!
    }),
  ),
  row('stream-20000', 'CPU ms', atMost(12), async () => {
    await using server = await launch('ours')
    return await alternate(cpuOf(server, 20_000), cpuOf(server, 2000), 9)
  }),
  ...long(
    row('stalled-reader-others', 'ms', atMost(1.1), async () =>
      pick(await crowds(), (sample) => sample.othersMs),
    ),
    row('stalled-reader-heap', 'MB', within(20), async () => pick(await crowds(), (sample) => sample.heapMb)),
  ),
]
