/** What one caller's heaviest use, inside every default limit, adds to another's tasks on a node with a 512 MB heap. */
import { randomBytes, randomUUID } from 'node:crypto'
import { createServer } from 'node:http'
import { closeNow, listenOnLoopback } from '../../../src/demo/loopback.ts'
import type { ModelRequest } from '../../../src/demo/model-request.ts'
import { serveModel } from '../../../src/demo/model-server.ts'
import { CLIENT, connect, message, type Client } from '../client.ts'
import { launchNode } from '../dsh.ts'
import { alternate, atMost, median, row, shared, timeMs, type Row, type Samples } from '../measure.ts'

/** The p99 is taken over all rounds together. Of one round's few tasks, it would only show whether two had met a collection. */
const TASKS_PER_ROUND = 200
/** A round that is this slow has missed the target anyway. */
const LONGEST_ROUND_MS = 20_000
const HEAVY = { id: 'heavy', token: 'Heavy-token-0123456789' }
const EDITS_PER_TURN = 20

const times = <Item>(length: number, make: (index: number) => Item) =>
  Array.from({ length }, (_, n) => make(n))

function script({ prompt, toolResults: { length: step } }: ModelRequest) {
  const [verb, file_path] = prompt.split(/\s/)
  if (verb === 'ask')
    return { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Which?' }] } }
  if (verb === 'hold') return { wait: new Promise(() => {}) }
  if (verb !== 'edit' || step > EDITS_PER_TURN) return 'done'
  const content = () => times(10_000, (line) => `${line},name ${line},${line % 97}\n`).join('')
  if (step === 0) return { tool: 'write', arguments: { file_path, content: content() } }
  const [old_string, new_string] = step % 2 ? ',;' : ';,'
  return { tool: 'edit', arguments: { file_path, old_string, new_string, replace_all: true } }
}

/** The bulk is encoded once, since this process also times the other caller. */
function sender(heavy: Client, text: string, part: string, configuration?: object) {
  const bulk = Buffer.from(part)
  return async () => {
    const params = { message: message('', { parts: [{ text }, 'BULK'] }), configuration }
    const [head, tail] = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params }).split(
      '"BULK"',
    )
    const { body } = await heavy.postBytes(Buffer.concat([Buffer.from(head!), bulk, Buffer.from(tail!)]))
    return (await body.json()) as any
  }
}

const file = () => JSON.stringify({ raw: randomBytes(6_000_000).toString('base64'), filename: 'large.bin' })

/** Each returns the jobs that are repeated side by side. */
const LOADS: Record<string, (heavy: Client, deadReceiver: string) => (() => Promise<unknown>)[]> = {
  bodies(heavy) {
    const send = sender(heavy, 'hello', `{"data":[${'{},'.repeat(2_700_000)}{}]}`)
    return times(5, () => send)
  },
  webhooks(heavy, url) {
    const park = sender(heavy, 'ask', file(), { historyLength: 0 })
    const job = async () => {
      const taskId = (await park()).result.task.id
      const configs = times(16, (n) => ({ taskId, id: `hook-${n}`, url }))
      for (const config of configs) await heavy.call('CreateTaskPushNotificationConfig', config)
      await heavy.call('CancelTask', { id: taskId })
      for (const { id } of configs) await heavy.call('DeleteTaskPushNotificationConfig', { taskId, id })
    }
    return [job]
  },
  streams(heavy) {
    const start = sender(heavy, 'hold', file(), { returnImmediately: true, historyLength: 0 })
    const job = async () => {
      const { id } = (await start()).result.task
      const streams = []
      while (streams.length < 528) streams.push(await heavy.post('SubscribeToTask', { id }))
      await heavy.call('CancelTask', { id })
      await Promise.all(streams.map(({ body }) => body.dump()))
    }
    return [job]
  },
  polls(heavy) {
    const task = heavy.send('hello')
    return times(64, () => async () => heavy.call('GetTask', { id: (await task).id }))
  },
  refusals: (heavy) =>
    times(64, () => async () => (await heavy.post('SendMessage', { message: message('') })).body.dump()),
  edits: (heavy) => times(4, () => () => heavy.send(`edit ${randomUUID()}.csv`)),
}

async function latencies(node: Pick<Client, 'send'>) {
  const values = []
  const deadline = performance.now() + LONGEST_ROUND_MS
  while (values.length < TASKS_PER_ROUND && performance.now() < deadline)
    values.push(await timeMs(() => node.send('hello')))
  return values
}

const p99 = (values: number[]) => values.toSorted((a, b) => a - b)[Math.ceil(0.99 * values.length) - 1]!

async function beside(load: (typeof LOADS)[string]): Promise<Samples> {
  await using stack = new AsyncDisposableStack()
  const model = stack.adopt(await serveModel(script), (server) => server.close())
  const dead = stack.adopt(
    createServer((_request, response) => response.writeHead(503).end()),
    closeNow,
  )
  const deadReceiver = `http://127.0.0.1:${await listenOnLoopback(dead)}`
  const config = { auth: { clients: [CLIENT, HEAVY] }, push: { allowHosts: ['127.0.0.1'] } }
  const node = stack.use(await launchNode(model.url, config, [], { nodeFlags: ['--max-old-space-size=512'] }))
  const jobs = load(stack.use(connect(node.url, HEAVY.token)), deadReceiver)
  async function loaded() {
    let isOver = false
    const repeat = async (job: () => Promise<unknown>) => {
      while (!isOver) await job()
    }
    const [ms] = await Promise.all([latencies(node).finally(() => (isOver = true)), ...jobs.map(repeat)])
    return ms
  }
  const { ours, baseline } = await alternate(loaded, () => latencies(node))
  return { ours: [p99(ours.flat())], baseline: [p99(baseline.flat())] }
}

const measures = Object.entries(LOADS).map(([name, load]) => ({ name, measure: shared(() => beside(load)) }))

async function worst() {
  const all: Samples[] = []
  for (const { measure } of measures) all.push(await measure())
  const ratioOf = ({ ours, baseline }: Samples) => median(ours) / median(baseline)
  return all.reduce((a, b) => (ratioOf(b) > ratioOf(a) ? b : a))
}

export const rows: Row[] = [
  ...measures.map(({ name, measure }) => row(`bystander-${name}`, 'p99 ms', atMost(3), measure)),
  row('bystander-worst', 'p99 ms', atMost(3), worst),
]
