/** Tasks through real dsh and an instant model, by each door, beside a bare loop inside dsh. The homes have 2,000 conversations. */
import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { LocalHub } from '../../../src/demo/local-hub.ts'
import { openJournal } from '../../../src/journal/open.ts'
import { STOCK_STORAGE } from '../../support/session-copies.ts'
import { drain, type Client } from '../client.ts'
import { launchBareLoop, launchNode, launchProbedNode } from '../dsh.ts'
import { storedHome } from '../homes.ts'
import { DEFAULT_EVENT_BATCH_MS, startModel } from '../instant-model.ts'
import { scratchDirectory } from '../launch.ts'
import { alternate, atLeast, atMost, p50, p50Ms, rate, row, shared, within, type Row } from '../measure.ts'

/** The default concurrency limit. */
const LANES = 4
const TASKS = 100
/** Stock dsh takes a tenth of a second or more for each. */
const STOCK_TASKS = 16
const LONE_TASKS = 20
const STORED = 2000
const ROUNDS = 5
const NODE = { nodeId: '1', nodeToken: 'Benchmark-node-key' }

type Send = (text: string, contextId?: string) => Promise<string>

async function startHub() {
  const hub = await LocalHub.start({ keys: { [NODE.nodeId]: NODE.nodeToken } })
  const reports = new EventEmitter()
  const registered = once(reports, 'registerNode')
  hub.onCall(({ method, argument }: any) => {
    reports.emit(method, argument)
    if (['completed', 'failed'].includes(argument?.kind)) reports.emit(argument.taskId, argument)
  })
  const send: Send = async (prompt, contextId) => {
    await registered
    const taskId = randomUUID()
    hub.push(NODE.nodeId, 'taskDispatched', { taskId, prompt, contextId })
    const [report] = await once(reports, taskId)
    if (report.kind !== 'completed') throw new Error(JSON.stringify(report))
    return report.contextId
  }
  return { send, reports, settings: { ...NODE, hubUrl: hub.url }, [Symbol.asyncDispose]: () => hub.close() }
}

const WORKS = { new: 'fresh', 'follow-up': 'followUps' } as const
type Work = (typeof WORKS)[keyof typeof WORKS]

/** The same work as the bare loop's, through a door. A follow-up goes to a conversation whose agent is live. */
function through(send: Send, settle: () => Promise<unknown>) {
  const begin = (lanes: number) => Promise.all(Array.from({ length: lanes }, () => send('Hello')))
  return {
    fresh: () => rate(TASKS, LANES, () => send('How are you?'), settle),
    async followUps() {
      const contextIds = await begin(LANES)
      return rate(TASKS, LANES, (lane) => send('And now?', contextIds[lane]), settle)
    },
    freshMs: () => p50Ms(LONE_TASKS, () => send('How are you?')),
    async followUpsMs() {
      const [contextId] = await begin(1)
      return p50Ms(LONE_TASKS, () => send('And now?', contextId))
    },
  }
}

/** Like `alternate`, for any number of sides. */
async function inTurn<Side extends string>(sides: Record<Side, () => Promise<number>>) {
  const names = Object.keys(sides) as Side[]
  const samples = Object.fromEntries(names.map((name) => [name, [] as number[]]))
  for (let round = 0; round <= ROUNDS; round++) {
    for (const name of names) {
      const sample = await sides[name]()
      if (round > 0) samples[name]!.push(sample)
    }
  }
  return samples as Record<Side, number[]>
}

const measured = shared(async () => {
  await using model = await startModel()
  await using hub = await startHub()
  using homes = new DisposableStack()
  const home = async () => ({ root: homes.use(await storedHome(STORED)).root })
  await using node = await launchProbedNode(model.url, { hub: hub.settings }, await home())
  await using bare = await launchBareLoop(model.url, [], await home())
  await using stock = await launchBareLoop(model.url, STOCK_STORAGE, await home())
  const settle = () => node.ask('settle')
  const byA2a = through(async (text, contextId) => (await node.send(text, { contextId })).contextId, settle)
  const byHub = through(hub.send, settle)
  const measure = async (work: Work) => ({
    rates: await inTurn({
      a2a: byA2a[work],
      hub: byHub[work],
      bare: () => bare.ask(work, TASKS, LANES),
      stock: () => stock.ask(work, STOCK_TASKS, LANES),
    }),
    latencies: await inTurn({
      a2a: byA2a[`${work}Ms`],
      hub: byHub[`${work}Ms`],
      bare: () => bare.ask(`${work}Ms`, LONE_TASKS),
    }),
  })
  return { followUps: await measure('followUps'), fresh: await measure('fresh') }
})

function rowsOf(door: 'a2a' | 'hub', name: string, work: Work): Row[] {
  const rates = (baseline: 'bare' | 'stock') => async () => {
    const samples = (await measured())[work].rates
    return { ours: samples[door], baseline: samples[baseline] }
  }
  return [
    row(`dsh-${door}-${name}-stock`, 'tasks/s', atLeast(2), rates('stock')),
    row(`dsh-${door}-${name}`, 'tasks/s', atLeast(0.85), rates('bare')),
    {
      // One task at a time, from its sending to its result. The allowance is three commits and 10 ms.
      name: `dsh-${door}-${name}-latency`,
      unit: 'p50 ms',
      async run() {
        const { latencies } = (await measured())[work]
        const samples = { ours: latencies[door], baseline: latencies.bare }
        return { samples, target: within(3 * (await commitMs()) + 10) }
      },
    },
  ]
}

async function firstTokenMs(node: Client, contextId: string) {
  const start = performance.now()
  let tokenAt: number | undefined
  await drain(await node.stream('slowly', { contextId }), (chunk) => {
    if (chunk.includes('Well, ')) tokenAt ??= performance.now()
  })
  return tokenAt! - start
}

async function commitMs() {
  using directory = scratchDirectory()
  const journal = await openJournal({ dataDirectory: directory.path, dshHome: directory.path })
  const write = () =>
    journal.deliveries.put({
      channel: 'push',
      taskId: randomUUID(),
      id: '',
      target: {},
      sentSeq: 0,
      done: true,
    })
  return await p50Ms(200, write).finally(() => journal.close())
}

export const rows: Row[] = [
  ...(['a2a', 'hub'] as const).flatMap((door) =>
    Object.entries(WORKS).flatMap(([name, work]) => rowsOf(door, name, work)),
  ),
  {
    name: 'dsh-first-token',
    unit: 'p50 ms',
    async run() {
      await using model = await startModel()
      await using node = await launchNode(model.url)
      await using bare = await launchBareLoop(model.url)
      const ours = async () => {
        const { contextId } = await node.send('Hello')
        return p50(20, () => firstTokenMs(node, contextId))
      }
      const samples = await alternate(ours, () => bare.ask('firstToken', 20, 'slowly'))
      return { samples, target: within(2 * (await commitMs()) + 5) }
    },
  },
  row('dsh-tool-call-to-hub', 'p50 ms', atMost(0.2), async () => {
    let calledAt = 0
    const delays: number[] = []
    await using model = await startModel(() => (calledAt = performance.now()))
    await using hub = await startHub()
    await using _node = await launchNode(model.url, { hub: hub.settings })
    hub.reports.on('reportTaskEvent', ({ data }) => {
      if (data?.events?.some(({ type }: any) => type === 'tool/call'))
        delays.push(performance.now() - calledAt)
    })
    await rate(16, 1, () => hub.send('use a tool'))
    return { ours: delays.slice(1), baseline: [DEFAULT_EVENT_BATCH_MS] }
  }),
]
