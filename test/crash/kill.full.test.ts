/** Real dsh under A2A and hub load, killed at random moments. Each task runs two commands that append to a file. */
import { randomInt } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { ListTasksRequest } from '@a2a-js/sdk'
import { expect, test } from 'vitest'
import type { ModelRequest } from '../../src/demo/model-request.ts'
import { LocalHub } from '../../src/demo/local-hub.ts'
import { bash } from '../conversation/steps.ts'
import { replicaOptions, TOKEN } from '../replicas/cluster.ts'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, stateOf, statusTextOf, type Client } from '../support/client.ts'
import { prepareDsh } from '../support/dsh.ts'
import { marker, obey, startModel } from '../support/model.ts'
import { query, startPostgres } from '../support/postgres.ts'
import { readSession, sessionFiles } from '../support/sessions.ts'
import { until } from '../support/wait.ts'

const ROUNDS = process.env.SOAK ? 200 : 10
/** New conversations now and then, so that the cost of a round does not grow with the soak. */
const ROUNDS_PER_CONVERSATION = 10
const OPEN_TASKS_PER_CONVERSATION = 3
const NODE = { SUNSET_NODE_ID: '7', SUNSET_NODE_TOKEN: 'the-key-of-node-seven' }

const STEPS = [1, 2]

/** A careless model: it makes a call again for as long as it has not seen that call succeed. */
function nextMove(request: ModelRequest) {
  const { prompt, toolResults } = request
  if (prompt === 'recall') return obey(request) as string
  const step = STEPS.find((n) => !toolResults.some((result) => result.includes(`did step ${n}`)))
  return step ? bash(`echo ${prompt} ${step} >> steps.txt; echo did step ${step}`) : `echo: ${prompt}`
}

const isContinuation = ({ messages }: ModelRequest) =>
  messages.slice(-2).some(({ text }) => text.includes('was interrupted, and goes on'))

const sessionsIn = async (url: string) =>
  (await query(url, 'select events from session_batches')).map(({ events }) => events).join('')

/** Whether dsh had started a call for this prompt, and has no result for it but the one that its repair wrote. */
function wasCutOffInCall(logs: string, prompt: string) {
  const calls = logs.matchAll(new RegExp(`"callId":"([^"]+)","name":"bash","arguments":"[^}]*${prompt}`, 'g'))
  return [...calls].some(([, callId]) => logs.includes(`interrupted-tool-result-${callId}`))
}

interface Entry {
  /** Also its message id, or its task id on the hub. */
  prompt: string
  contextId: string
  taskId?: string
  /** Every ending that its caller has been told. */
  endings: Set<string>
}

/** How a caller reaches the node. `send` resolves to the task's id once it is acknowledged. */
interface Door {
  send(entry: Entry, text: string): Promise<string>
  ended(entry: Entry): Promise<void>
}

function a2aDoor(client: Client): Door {
  return {
    send: async ({ prompt, contextId }, text) =>
      (await client.submit(text, { messageId: prompt, contextId })).id,
    async ended({ taskId, endings }) {
      const task = await client.settled(taskId!)
      endings.add(`${stateOf(task)}: ${statusTextOf(task) || answerOf(task)}`)
    },
  }
}

function openHubDoor(hub: LocalHub, started: Set<string>, isKilled: () => boolean): Door {
  const wait = (check: () => unknown) =>
    until(() => check() || (isKilled() && Promise.reject(new Error('killed'))))
  return {
    async send({ prompt: taskId, contextId }, prompt) {
      await wait(() => hub.push('7', 'taskDispatched', { taskId, contextId, prompt }))
      await wait(() => started.has(taskId))
      return taskId
    },
    async ended({ endings }) {
      await wait(() => endings.size > 0)
    },
  }
}

test.each(['SQLite', 'PostgreSQL'])(
  `nothing is lost, doubled, stuck or forgotten in ${ROUNDS} kills, on %s`,
  { timeout: ROUNDS * 60_000 },
  async (store) => {
    const ledger: Entry[] = []
    const started = new Set<string>()
    const model = await startModel(async function* (request) {
      yield { wait: sleep(randomInt(600)) }
      yield nextMove(request)
    })
    const hub = await LocalHub.start({ keys: { 7: NODE.SUNSET_NODE_TOKEN } })
    cleanUp(() => hub.close())
    let registrations = 0
    hub.onCall(({ method, argument: event }: any) => {
      if (method === 'registerNode') registrations++
      if (event?.kind === 'started') started.add(event.taskId)
      if (event?.kind !== 'completed' && event?.kind !== 'failed') return
      const text = event.kind === 'failed' ? event.message : event.data.finalResponse
      ledger.find(({ prompt }) => prompt === event.taskId)!.endings.add(`${event.kind}: ${text}`)
    })
    const config = { hub: { contextPolicy: 'client' }, agent: { queueTimeoutMs: 600_000 } }
    const url = store === 'PostgreSQL' && (await (await startPostgres()).createDatabase())
    const options = url ? replicaOptions(url, config) : { config, env: {} }
    const dsh = await prepareDsh({
      model,
      ...options,
      env: { ...options.env, ...NODE, SUNSET_HUB_URL: hub.url },
    })
    const client = () => dsh.client(url ? { token: TOKEN } : {})

    async function start() {
      const before = registrations
      await dsh.start()
      await until(() => registrations > before)
      const { process: run } = dsh
      const [viaA2a, viaHub] = [a2aDoor(await client()), openHubDoor(hub, started, () => !run.running)]
      return (contextId: string) => (contextId.startsWith('hub') ? viaHub : viaA2a)
    }

    async function send(door: Door, contextId: string, text?: string) {
      const entry: Entry = { prompt: marker(), contextId, endings: new Set() }
      ledger.push(entry)
      entry.taskId = await door.send(entry, text ?? entry.prompt)
      return entry
    }

    /** First repeats what was never acknowledged, as a caller must. Ends only by the kill. */
    async function keepBusy(door: Door, contextId: string) {
      const own = () => ledger.filter((entry) => entry.contextId === contextId)
      for (const entry of own()) entry.taskId ??= await door.send(entry, entry.prompt)
      for (;;) {
        const open = own().filter(({ endings }) => endings.size === 0)
        await (open.length < OPEN_TASKS_PER_CONVERSATION ? send(door, contextId) : door.ended(open[0]!))
      }
    }

    for (let round = 0; round < ROUNDS; round++) {
      const doorTo = await start()
      const generation = Math.floor(round / ROUNDS_PER_CONVERSATION)
      const contextIds = ['a2a-1', 'a2a-2', 'a2a-3', 'hub-1', 'hub-2'].map((name) => `${name}.${generation}`)
      let isKilled = false
      const faults: unknown[] = []
      const callers = contextIds.map((id) =>
        keepBusy(doorTo(id), id).catch((error) => isKilled || faults.push(error)),
      )
      // Every other round is cut short while the node is still working off what it recovered.
      const asked = model.requests.length
      if (round % 2 === 0) await until(() => model.requests.length > asked + 20 || faults.length > 0)
      await sleep(randomInt(300))
      isKilled = true
      await dsh.kill()
      await Promise.all(callers)
      expect(faults).toEqual([])
    }

    const doorTo = await start()
    for (const entry of ledger) entry.taskId ??= await doorTo(entry.contextId).send(entry, entry.prompt)
    for (const entry of ledger) await doorTo(entry.contextId).ended(entry)
    const runs = Map.groupBy(model.requests, ({ prompt }) => prompt)
    const completed = ledger.filter(({ prompt, endings }) => endings.has(`completed: echo: ${prompt}`))
    const interrupted = ledger.filter(({ endings }) =>
      endings.has('failed: node restarted while a call of bash was under way, and its outcome is unknown'),
    )
    const continued = completed.filter(({ prompt }) => runs.get(prompt)!.some(isContinuation))
    const lines = readFileSync(join(dsh.workspace, 'steps.txt'), 'utf8').trim().split('\n')
    console.log({
      store,
      tasks: ledger.length,
      completed: `${completed.length} (${Math.round((100 * completed.length) / ledger.length)}%)`,
      ofWhichContinued: continued.length,
      failed: interrupted.length,
    })

    expect(
      ledger.filter(({ endings }) => endings.size !== 1),
      'ended in two ways',
    ).toEqual([])
    expect(
      ledger.filter((entry) => !completed.includes(entry) && !interrupted.includes(entry)),
      'ended wrongly',
    ).toEqual([])
    expect(
      lines.filter((line, index) => lines.indexOf(line) < index),
      'ran twice',
    ).toEqual([])
    expect(
      completed.filter(({ prompt }) => STEPS.some((step) => !lines.includes(`${prompt} ${step}`))),
      'completed with a step missing',
    ).toEqual([])
    expect(
      model.requests.filter(({ prompts }) => new Set(prompts).size < prompts.length),
      'was given a prompt twice',
    ).toEqual([])
    const logs = url ? await sessionsIn(url) : sessionFiles(dsh).map(readSession).join('')
    expect(
      interrupted.filter(({ prompt }) => !wasCutOffInCall(logs, prompt)),
      'failed with no call under way',
    ).toEqual([])
    expect(continued.length).toBeGreaterThan(0)
    expect(completed.length).toBeGreaterThan(ROUNDS)
    const { totalSize } = await (await client()).sdk.listTasks(ListTasksRequest.fromJSON({}))
    expect(totalSize).toBe(ledger.filter(({ contextId }) => contextId.startsWith('a2a')).length)

    for (const [contextId, entries] of Map.groupBy(ledger, (entry) => entry.contextId)) {
      const prompts = entries.map(({ prompt }) => prompt)
      const order = [...runs.keys()].filter((prompt) => prompts.includes(prompt))
      expect(order, `the order in ${contextId}`).toEqual(prompts.filter((prompt) => runs.has(prompt)))

      const recall = await send(doorTo(contextId), contextId, 'recall')
      await doorTo(contextId).ended(recall)
      const [recalled] = recall.endings
      expect(recalled).toMatch(/^completed/)
      const forgotten = entries.filter(
        (entry) => completed.includes(entry) && !recalled!.includes(entry.prompt),
      )
      expect(forgotten, `forgotten in ${contextId}`).toEqual([])
    }
  },
)
