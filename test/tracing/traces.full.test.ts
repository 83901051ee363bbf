/** Real dsh, which is its own peer over HTTP and through the hub, and a collector of the test's own. */
import { randomBytes } from 'node:crypto'
import { beforeAll, expect, test } from 'vitest'
import { KEYS, startLocalHub } from '../hub/support/hubs.ts'
import { ask } from '../peers/pair.ts'
import { client, tokenOf } from '../support/bystander.ts'
import { stateOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { call, marker } from '../support/model.ts'
import { runProgram } from '../support/program.ts'
import { until } from '../support/wait.ts'
import { startCollector, type Collector } from './collector.ts'

const CALLERS_SPAN = 'b7ad6b7169203331'

let collector: Collector
let dsh: Dsh

beforeAll(async () => {
  collector = await startCollector()
  const [port, hub] = [await freePort(), await startLocalHub()]
  dsh = await startDsh({
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '20',
      PEER_TOKEN: tokenOf('alice'),
    },
    config: {
      server: { port },
      auth: { clients: [client('alice', { access: 'full' })] },
      hub: { hubUrl: hub.url, nodeId: 7, nodeToken: KEYS[7] },
      peers: [
        { name: 'http', url: `http://127.0.0.1:${port}`, tokenEnv: 'PEER_TOKEN' },
        { name: 'hub', nodeId: 7 },
      ],
    },
  })
  await until(() => dsh.output.includes('joined the hub'))
})

const alice = () => dsh.client({ token: tokenOf('alice') })

async function sendInTrace(text: string) {
  const traceId = randomBytes(16).toString('hex')
  const { sdk, request } = await alice()
  const serviceParameters = { traceparent: `00-${traceId}-${CALLERS_SPAN}-01`, tracestate: 'vendor=value' }
  return { traceId, task: (await sdk.sendMessage(request(text), { serviceParameters })) as any }
}

/** The task's own span is the last to be sent, apart from those of its deliveries. */
const spanOfTask = (id: string) =>
  until(() => collector.spans.find(({ attributes }) => attributes['a2a.task.id'] === id))
const childrenOf = ({ spanId }) => collector.spans.filter(({ parentSpanId }) => parentSpanId === spanId)
const kindsOf = (spans: any[]) => spans.map(({ name }) => name.replace(/^chat .*/, 'chat'))

test("a task joins its caller's trace, with its queue, model calls and tools, and none of their content", async () => {
  const secret = marker()
  const { traceId, task } = await sendInTrace(
    call('bash', { command: `echo ${secret}`, description: secret }),
  )
  const root = await spanOfTask(task.id)

  expect(root).toMatchObject({
    name: 'invoke_agent default',
    traceId,
    parentSpanId: CALLERS_SPAN,
    traceState: 'vendor=value',
    attributes: { 'gen_ai.conversation.id': task.contextId, 'a2a.task.state': 'completed' },
  })
  const children = childrenOf(root)
  expect(kindsOf(children)).toEqual(['queue', 'chat', 'execute_tool bash', 'chat'])
  const sum = (name: string) => children.reduce((total, { attributes }) => total + (attributes[name] ?? 0), 0)
  expect(task.metadata.usage).toMatchObject({
    inputTokens: sum('gen_ai.usage.input_tokens'),
    outputTokens: sum('gen_ai.usage.output_tokens'),
  })
  expect(collector.requests.map(({ body }) => body).join()).not.toContain(secret)
})

test('a failure is exported as its code, in a trace of its own if the caller sent none', async () => {
  const secret = marker()
  dsh.model.on(secret, { status: 400, message: secret })
  const root = await spanOfTask((await (await alice()).send(secret)).id)

  expect(root).toMatchObject({ status: { code: 2 }, attributes: { 'error.type': expect.any(String) } })
  expect(root.parentSpanId).toBeUndefined()
  expect(childrenOf(root).map(({ traceId }) => traceId)).toEqual([root.traceId, root.traceId])
  expect(collector.requests.map(({ body }) => body).join()).not.toContain(secret)
})

test.each(['http', 'hub'])('the trace goes on at a peer that is reached by %s', async (peer) => {
  const { traceId, task } = await sendInTrace(ask(peer, 'hello'))
  const tool = childrenOf(await spanOfTask(task.id)).find(({ name }) => name === 'execute_tool ask_peer')
  const [asking] = childrenOf(tool)
  const [peersTask] = childrenOf(asking)

  expect(asking.name).toBe(`invoke_agent ${peer}`)
  expect(peersTask).toMatchObject({ name: 'invoke_agent default', traceId, traceState: 'vendor=value' })
  expect(kindsOf(childrenOf(peersTask)).includes('send report to the hub')).toBe(peer === 'hub')
})

test('a task keeps its trace across a crash, with the whole of its wait for input', async () => {
  const { traceId, task } = await sendInTrace(
    call('ask_user_question', { questions: [{ id: 'q', question: 'Which one?' }] }),
  )
  expect(stateOf(task)).toBe('input-required')
  const inTrace = () => collector.spans.filter((span) => span.traceId === traceId)
  await until(() => inTrace().some(({ name }) => name === 'execute_tool ask_user_question'))
  await dsh.kill()
  const killedAtNs = BigInt(Date.now()) * 1_000_000n
  await dsh.start()
  await (await alice()).send('this one', { taskId: task.id })

  const root = await spanOfTask(task.id)
  const children = childrenOf(root)
  expect(root).toMatchObject({ traceId, parentSpanId: CALLERS_SPAN })
  expect(children).toHaveLength(inTrace().length - 1)
  expect(kindsOf(children).slice(-3)).toEqual(['wait_for_input', 'queue', 'chat'])
  expect(BigInt(children.at(-3).startTimeUnixNano)).toBeLessThanOrEqual(killedAtNs)
})

test("without the variables, OpenTelemetry's SDK is not loaded", async () => {
  const built = (path: string) => JSON.stringify(new URL(`../../lib/src/${path}`, import.meta.url))
  const script = `
    require('node:module').registerHooks({ load: (url, context, next) => (console.log(url), next(url, context)) })
    import(${built('index.js')}).then(() => import(${built('tracing/open.js')})).then((m) => m.openTracer(console))`
  const program = runProgram(process.execPath, ['-e', script], {})

  expect(await program.exited).toBe(0)
  expect(program.stdout).toContain('harness/spans.js')
  // prom-client loads the API package, which does nothing by itself.
  expect(program.stdout).not.toMatch(/@opentelemetry\/(?!api\/)/)
})
