/**
 * How much of each request to the model the conversation's next one repeats, byte for byte. A provider caches that
 * part and bills a fraction for it. Three conversations go through all that can happen to one, on real dsh.
 */
import { setTimeout } from 'node:timers/promises'
import type { ModelRequest } from '../../src/demo/model-request.ts'
import { serveModel } from '../../src/demo/model-server.ts'
import { CLIENT, connect, message } from './client.ts'
import { launchNode } from './dsh.ts'
import { scratchDirectory } from './launch.ts'

const GUEST = { id: 'guest', token: 'A-confined-callers-token-0123' }
const AS_JSON = { metadata: { outputSchema: { type: 'object' } } }

/** By context id, which is also the first prompt. */
const CONVERSATIONS = {
  full: { token: CLIENT.token, first: {} },
  confined: { token: GUEST.token, first: {} },
  'json-first': { token: CLIENT.token, first: AS_JSON },
}

export interface Repeat {
  readonly conversation: string
  /** What happened between the two requests. */
  readonly across: string
  /** From 0 to 1. */
  readonly share: number
  /** The earlier request and the later one, from where they differ. */
  readonly difference: string[]
}

/** In the order in which a provider reads a request. */
const textOf = ({ body: { model, tools, messages } }: ModelRequest) =>
  [model, tools, ...messages].map((part) => JSON.stringify(part)).join('\n')

function compare(earlier: string, later: string) {
  let same = 0
  while (same < earlier.length && earlier[same] === later[same]) same++
  const difference = same < earlier.length ? [earlier, later].map((text) => text.slice(same, same + 300)) : []
  return { share: same / earlier.length, difference }
}

async function startRecordingModel() {
  const latest = new Map<string, string>()
  const state = { repeats: [] as Repeat[], across: '', holds: false, held: 0 }
  const model = await serveModel(async function* (request) {
    const { prompts, prompt, toolResults } = request
    const [conversation, text] = [prompts[0]!.split('\n')[0]!, textOf(request)]
    const earlier = latest.get(conversation)
    if (earlier) state.repeats.push({ conversation, across: state.across, ...compare(earlier, text) })
    latest.set(conversation, text)

    yield { reasoning: 'Let me think.' }
    if (toolResults.length === 0 && prompt === 'ask')
      return yield { tool: 'ask_user_question', arguments: { questions: [{ id: 'a', question: 'Why?' }] } }
    if (toolResults.length === 0 && prompt === 'work')
      return yield { tool: 'write', arguments: { file_path: crypto.randomUUID(), content: 'é' } }
    yield '{'
    if (state.holds) yield { wait: new Promise(() => state.held++) }
    yield '}'
  })
  return Object.assign(state, { url: model.url, [Symbol.asyncDispose]: () => model.close() })
}

async function until(isDone: () => unknown) {
  for (const deadline = Date.now() + 120_000; !(await isDone()); await setTimeout(50))
    if (Date.now() > deadline) throw new Error(`still waiting for ${isDone}`)
}

export async function measureRepeats(): Promise<Repeat[]> {
  using root = scratchDirectory()
  await using model = await startRecordingModel()
  const launch = (agent: object) =>
    launchNode(model.url, { agent, auth: { clients: [CLIENT, GUEST] } }, [], { root: root.path })
  let node = await launch({})
  await using _latest = { [Symbol.asyncDispose]: () => node[Symbol.asyncDispose]() }

  const taskIds = new Map<string, string>()
  async function inEach(work: (client: ReturnType<typeof connect>, contextId: string) => Promise<unknown>) {
    for (const [contextId, { token }] of Object.entries(CONVERSATIONS)) {
      await using client = connect(node.url, token)
      await work(client, contextId)
    }
  }
  const submit = (text: string) =>
    inEach(async (client, contextId) => taskIds.set(contextId, (await client.submit(text, { contextId })).id))
  const reach = (state: string) =>
    inEach((client, contextId) =>
      until(
        async () => (await client.call('GetTask', { id: taskIds.get(contextId) })).status.state === state,
      ),
    )
  function send(across: string, text: string, fields?: object) {
    model.across = across
    return inEach((client, contextId) => client.send(text, { contextId, ...fields }))
  }
  /** From then on, each agent is released as soon as it is idle. */
  async function restart(signal: NodeJS.Signals) {
    process.kill(node.pid, signal)
    await node.exited
    await node[Symbol.asyncDispose]()
    model.holds = false
    node = await launch({ contextIdleTtlMs: 0 })
  }

  await inEach((client, contextId) =>
    client.send(contextId, { contextId, ...CONVERSATIONS[contextId].first }),
  )
  await send('a follow-up', 'work')
  await send('a task that asks for JSON', 'work', AS_JSON)
  await send('a task that no longer does', 'work')

  model.across = 'a question and a restart'
  await submit('ask')
  await reach('TASK_STATE_INPUT_REQUIRED')
  await restart('SIGTERM')
  await inEach((client, contextId) =>
    client.call('SendMessage', {
      message: message('Because.', { contextId, taskId: taskIds.get(contextId) }),
    }),
  )
  await send('an eviction', 'work')

  Object.assign(model, { across: 'a crash and a continuation', holds: true })
  await submit('work')
  await until(() => model.held === taskIds.size)
  await restart('SIGKILL')
  await reach('TASK_STATE_COMPLETED')
  await send('the end of a continued task', 'work')
  return model.repeats
}
