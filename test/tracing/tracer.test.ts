import { afterEach, expect, test, vi } from 'vitest'
import { isAskedFor, openTracer } from '../../src/tracing/open.ts'
import { startCollector } from './collector.ts'

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' }
const SPAN = { name: 'the-span', kind: 'server' } as const

afterEach(() => void vi.unstubAllEnvs())

async function tracerWith(env: Record<string, string> = {}) {
  const collector = await startCollector()
  for (const [name, value] of Object.entries({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...env }))
    vi.stubEnv(name, value)
  return { collector, tracer: (await openTracer(console))! }
}

test.each([
  [{}, false],
  [{ OTEL_EXPORTER_OTLP_LOGS_ENDPOINT: 'http://127.0.0.1:4318' }, false],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'TRUE' }, false],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: 'none' }, false],
  [ENDPOINT, true],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://127.0.0.1:4318/v1/traces' }, true],
])('%j asks for traces: %s', (env, isAsked) => {
  expect(isAskedFor(env)).toBe(isAsked)
})

test('spans go out as protobuf by default, at the latest when the tracer closes', async () => {
  const { collector, tracer } = await tracerWith({ OTEL_SERVICE_NAME: 'reviewer' })
  tracer.startTask(tracer.place(), SPAN).end()
  await tracer.close()
  expect(collector.requests).toMatchObject([{ type: 'application/x-protobuf', path: '/v1/traces' }])
  expect(collector.requests[0]!.body.toString()).toMatch(/reviewer.*the-span/s)
})

test("a malformed traceparent begins a new trace, and a caller's that is not sampled exports nothing", async () => {
  const { collector, tracer } = await tracerWith()
  expect(tracer.place({ traceparent: 'not one', tracestate: 'a=b' })).toEqual({
    traceparent: expect.stringMatching(/^00-\w{32}-\w{16}-01$/),
  })
  const trace = tracer.place({ traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-00` })
  tracer.start(trace, SPAN).end()
  tracer.startTask(trace, SPAN).end()
  await tracer.close()
  expect(collector.requests).toEqual([])
})

test('a protocol that the node does not speak is named', async () => {
  await expect(tracerWith({ OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' })).rejects.toThrow(
    'OTEL_EXPORTER_OTLP_PROTOCOL takes one of: http/protobuf, http/json',
  )
})
