/** Tasks through real dsh and an instant model, by each door, beside a bare loop inside dsh. */
import { randomUUID } from 'node:crypto'
import { EventEmitter, once } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import { LocalHub } from '../../../src/demo/local-hub.ts'
import { serveModel } from '../../../src/demo/model-server.ts'
import { openJournal } from '../../../src/journal/open.ts'
import { drain, type Client } from '../client.ts'
import { launchBareLoop, launchNode } from '../dsh.ts'
import { scratchDirectory } from '../launch.ts'
import { alternate, atLeast, atMost, p50, p50Ms, rate, row, within, type Row } from '../measure.ts'

/** The default concurrency limit. */
const LANES = 4
const TASKS = 100
const NODE = { nodeId: '1', nodeToken: 'Benchmark-node-key' }
const DEFAULT_EVENT_BATCH_MS = 100

type Send = (text: string, contextId?: string) => Promise<string>

export async function startModel(onToolCall = () => {}) {
  const model = await serveModel(async function* ({ prompt, toolResults }) {
    yield 'Well, '
    if (prompt === 'slowly') yield { wait: setTimeout(20) }
    if (prompt !== 'use a tool' || toolResults.length > 0) return yield 'thank you.'
    // A task that has been quiet for a while.
    await setTimeout(3 * DEFAULT_EVENT_BATCH_MS)
    onToolCall()
    yield { tool: 'glob', arguments: { pattern: '*' } }
  })
  return { url: model.url, [Symbol.asyncDispose]: () => model.close() }
}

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

const WORK = {
  fresh: (send: Send) => rate(TASKS, LANES, () => send('How are you?')),
  async followUps(send: Send) {
    const contextIds = await Promise.all(Array.from({ length: LANES }, () => send('Hello')))
    return rate(TASKS, LANES, (lane) => send('And now?', contextIds[lane]))
  },
}

const throughput = (name: string, door: 'a2a' | 'hub', work: keyof typeof WORK) =>
  row(name, 'tasks/s', atLeast(0.85), async () => {
    await using model = await startModel()
    await using hub = await startHub()
    await using node = await launchNode(model.url, door === 'hub' ? { hub: hub.settings } : {})
    await using bare = await launchBareLoop(model.url)
    const send: Send =
      door === 'hub' ? hub.send : async (text, contextId) => (await node.send(text, { contextId })).contextId
    return await alternate(
      () => WORK[work](send),
      () => bare.ask(work, TASKS, LANES),
      7,
    )
  })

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
  throughput('dsh-a2a-new', 'a2a', 'fresh'),
  throughput('dsh-a2a-follow-up', 'a2a', 'followUps'),
  throughput('dsh-hub-new', 'hub', 'fresh'),
  throughput('dsh-hub-follow-up', 'hub', 'followUps'),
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
