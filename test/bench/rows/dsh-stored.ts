/** Whether real dsh slows down as conversations accumulate: a home with 20,000 beside one with 200. */
import { setTimeout } from 'node:timers/promises'
import { launchProbedNode, type ProbedNode } from '../dsh.ts'
import { storedContext, storedHome } from '../homes.ts'
import { startModel } from '../instant-model.ts'
import { alternate, atMost, p50Ms, pick, rate, row, shared, type Samples } from '../measure.ts'

const [MANY, FEW] = [20_000, 200]
const ROUNDS = 4
/** With the round that warms up, the follow-ups go to each of the few conversations once. */
const TASKS = FEW / (ROUNDS + 1)
/** Longer than the pause between two writes of `workspace.json`. */
const LAST_WRITE_MS = 600

/** What dsh's page asks for to draw its sidebar. */
async function openSidebar({ uiUrl }: ProbedNode) {
  for (const method of ['workspace.list', 'session.list']) {
    const response = await fetch(new URL(`/api/${method}`, uiUrl), {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ type: 'client-request', rpcId: crypto.randomUUID(), method, payload: {} }),
    })
    const { result }: any = await response.json()
    if (!result.value.items.every((item: any) => item.title ?? item.projections.values.title))
      throw new Error(`${method} has an item without a title`)
  }
}

/** Up to the first answer, so that no work is merely put off until then. */
async function startUp(modelUrl: string, root: string) {
  const start = performance.now()
  await using node = await launchProbedNode(modelUrl, {}, { root })
  await node.send('And now?', { contextId: storedContext(0) })
  await node.ask('settle')
  const startUpMs = performance.now() - start
  await node.ask('heapMb')
  return { startUpMs, residentMb: await node.ask('residentMb') }
}

async function costOfEach(node: ProbedNode, send: () => Promise<unknown>) {
  const [cpuMs, writtenKb] = [await node.ask('cpuMs'), await node.ask('writtenKb')]
  await rate(TASKS, 1, send)
  await setTimeout(LAST_WRITE_MS)
  return {
    cpuMs: ((await node.ask('cpuMs')) - cpuMs) / TASKS,
    writtenKb: ((await node.ask('writtenKb')) - writtenKb) / TASKS,
  }
}

/** Each goes to a stored conversation whose agent is not live, so its session must be found and resumed. */
function followUps(node: ProbedNode, stored: number) {
  let sent = 0
  const send = () => node.send('And now?', { contextId: storedContext(sent++ * (stored / FEW)) })
  return () => costOfEach(node, send)
}

const fresh = (node: ProbedNode) => () => costOfEach(node, () => node.send('How are you?'))

const measured = shared(async () => {
  await using model = await startModel()
  using many = await storedHome(MANY)
  using few = await storedHome(FEW)
  // The round that warms up is the upgrade.
  const starts = await alternate(
    () => startUp(model.url, many.root),
    () => startUp(model.url, few.root),
    3,
  )
  await using large = await launchProbedNode(model.url, {}, { root: many.root })
  await using small = await launchProbedNode(model.url, {}, { root: few.root })
  const sidebarMs = (node: ProbedNode) => () => p50Ms(9, () => openSidebar(node))
  return {
    starts,
    sidebar: await alternate(sidebarMs(large), sidebarMs(small)),
    followUps: await alternate(followUps(large, MANY), followUps(small, FEW), ROUNDS),
    fresh: await alternate(fresh(large), fresh(small), ROUNDS),
  }
})

/** SQLite copies its log into the journal now and then. A median would leave that out. */
const mean = (values: number[]) => [values.reduce((sum, value) => sum + value) / values.length]
const means = ({ ours, baseline }: Samples) => ({ ours: mean(ours), baseline: mean(baseline) })

const costRows = (name: string, work: 'followUps' | 'fresh') => [
  row(`dsh-stored-${name}-cpu`, 'CPU ms', atMost(1.25), async () =>
    pick((await measured())[work], ({ cpuMs }) => cpuMs),
  ),
  row(`dsh-stored-${name}-written`, 'kB', atMost(1.25), async () =>
    means(pick((await measured())[work], ({ writtenKb }) => writtenKb)),
  ),
]

export const rows = [
  ...costRows('follow-up', 'followUps'),
  ...costRows('new', 'fresh'),
  row('dsh-stored-start-up', 'ms', atMost(3), async () =>
    pick((await measured()).starts, ({ startUpMs }) => startUpMs),
  ),
  row('dsh-stored-memory', 'MB', atMost(3), async () =>
    pick((await measured()).starts, ({ residentMb }) => residentMb),
  ),
  row('dsh-stored-sidebar', 'p50 ms', atMost(3), async () => (await measured()).sidebar),
]
