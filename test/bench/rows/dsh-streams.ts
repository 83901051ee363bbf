/** Many turns that stream at once through real dsh, at a model's pace, beside the bare loop. */
import { setTimeout } from 'node:timers/promises'
import { serveModel } from '../../../src/demo/model-server.ts'
import { drain } from '../client.ts'
import { launchBareLoop, launchProbedNode } from '../dsh.ts'
import { alternate, atMost, pick, row, shared, within } from '../measure.ts'
import { delayOf, STAMP, stamp } from '../paced.ts'

const TURNS = 200
const CHUNK_INTERVAL_MS = 20
const CHUNKS = 200

interface Streamer {
  ask(...question: unknown[]): Promise<any>
  /** Resolves, once the turns have ended, to the delay of each chunk. */
  start(): Promise<() => Promise<number[]>>
}

/** Streams only once all the turns have reached it, and keeps them open until it is told to end them. */
async function startPacedModel() {
  const newRound = () => ({
    waiting: 0,
    finished: 0,
    begun: Promise.withResolvers<number>(),
    sent: Promise.withResolvers<void>(),
    ended: Promise.withResolvers<void>(),
  })
  let round = newRound()
  const model = await serveModel(async function* () {
    const phaseMs = (CHUNK_INTERVAL_MS * round.waiting) / TURNS
    if (++round.waiting === TURNS) round.begun.resolve(performance.now())
    const start = (await round.begun.promise) + phaseMs
    for (let chunk = 1; chunk <= CHUNKS; chunk++) {
      await setTimeout(Math.max(0, start + chunk * CHUNK_INTERVAL_MS - performance.now()))
      yield stamp()
    }
    if (++round.finished === TURNS) round.sent.resolve()
    await round.ended.promise
  })
  return { url: model.url, nextRound: () => (round = newRound()), [Symbol.asyncDispose]: () => model.close() }
}

/** The stream's last events repeat the whole answer, and only a chunk's first arrival counts. */
async function delaysIn(body: AsyncIterable<Buffer>) {
  const delays = new Map<string, number>()
  let tail = ''
  await drain(body, (bytes) => {
    const text = tail + bytes.toString()
    for (const [chunk] of text.matchAll(STAMP)) if (!delays.has(chunk)) delays.set(chunk, delayOf(chunk))
    tail = text.slice(-stamp().length)
  })
  return [...delays.values()]
}

/** Until a process has worked off its backlog, its memory holds chunks that it has not read yet. */
async function untilIdle({ ask }: Streamer) {
  for (let isBusy = true; isBusy;) {
    const before = await ask('cpuMs')
    await setTimeout(500)
    isBusy = (await ask('cpuMs')) - before > 50
  }
}

async function streamOnce(model: Awaited<ReturnType<typeof startPacedModel>>, streamer: Streamer) {
  const round = model.nextRound()
  await untilIdle(streamer)
  const heapMb = await streamer.ask('heapMb')
  const finish = await streamer.start()
  await round.sent.promise
  await untilIdle(streamer)
  const kbEach = (1024 * ((await streamer.ask('heapMb')) - heapMb)) / TURNS
  round.ended.resolve()
  const delays = (await finish()).toSorted((a, b) => a - b)
  if (delays.length !== TURNS * CHUNKS)
    throw new Error(`${delays.length} of ${TURNS * CHUNKS} chunks arrived`)
  return { kbEach, p99Ms: delays[Math.floor(0.99 * delays.length)]! }
}

const measured = shared(async () => {
  await using model = await startPacedModel()
  // Like the bare loop, it keeps no agent from one round to the next.
  const agent = { maxConcurrentTasks: TURNS, maxLiveAgents: TURNS, contextIdleTtlMs: 0 }
  await using node = await launchProbedNode(model.url, { agent })
  await using bare = await launchBareLoop(model.url)
  const ours: Streamer = {
    ask: node.ask,
    async start() {
      const streams = Array.from({ length: TURNS }, async () => delaysIn(await node.stream('Go on.')))
      return async () => (await Promise.all(streams)).flat()
    },
  }
  const baseline: Streamer = {
    ask: bare.ask,
    start: () => bare.ask('startStreams', TURNS, 'Go on.').then(() => () => bare.ask('endStreams')),
  }
  return await alternate(
    () => streamOnce(model, ours),
    () => streamOnce(model, baseline),
    3,
  )
})

export const rows = [
  row('dsh-streams-delay', 'p99 ms', within(50), async () => pick(await measured(), ({ p99Ms }) => p99Ms)),
  row('dsh-streams-memory', 'kB each', atMost(1.2), async () =>
    pick(await measured(), ({ kbEach }) => kbEach),
  ),
]
