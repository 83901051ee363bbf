/** No slot limits a request that stores no message, so each kind of it must pass the pacing. */
import { setTimeout } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { systemClock as clock } from '../../src/common/clock.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { loadConfig, runtimeSettingsOf } from '../../src/config/config.ts'
import { A2aDoor } from '../../src/doors/a2a/door.ts'
import { Unadmitted } from '../../src/doors/a2a/gate/unadmitted.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { cleanUp } from '../support/cleanup.ts'
import { frame, rawGrpc, SEND } from './grpc-support.ts'
import { AUTH, envelope, message, TOKENS, wire } from './support.ts'

const ALICE = 'a2a:alice'

async function pacedDoor(limits = {}) {
  const config = loadConfig({ server: { port: 0, grpcPort: 0 }, auth: AUTH, limits }, {})
  const parts = { clock, log: { ...console, warn() {} }, secrets: new Secrets() }
  const node = new Runtime({
    ...parts,
    settings: runtimeSettingsOf(config),
    agents: {} as never,
    openJournal: () => Promise.reject(new Error('it is never started')),
  })
  const door = new A2aDoor({ ...parts, node, settings: config, metrics: async () => '' })
  cleanUp(() => door.close())
  const url = (await door.open())!.replace(/\/$/, '')
  // A source is noted when its wait ends, so a reply that did not wait comes before that.
  const paced: string[] = []
  vi.spyOn(node.pacing, 'paceQuery').mockImplementation(
    async (source) => void paced.push(await setTimeout(50, source)),
  )
  return { url, ...wire({ url }), paced }
}

const preflight = { origin: 'https://example.com', 'access-control-request-method': 'POST' }

test.each([
  ['a body that is no JSON', '/', { body: '{' }, ALICE],
  ['a refused message', '/', { body: envelope('SendMessage', { message: message('') }) }, ALICE],
  ['a download', '/tasks/task/files/name', {}, ALICE],
  ['the metrics', '/metrics', {}, ALICE],
  ['a wrong token', '/', { body: '{}', headers: { authorization: 'Bearer x' } }, 'refusal from 127.0.0.1'],
  ['the card', '/.well-known/agent-card.json', {}, 'card from 127.0.0.1'],
  ['the keys', '/.well-known/jwks.json', {}, 'keys from 127.0.0.1'],
  ['the health check', '/healthz', {}, 'health from 127.0.0.1'],
  ['a preflight', '/', { method: 'OPTIONS', headers: preflight }, 'preflight from 127.0.0.1'],
])('%s is paced', async (_, path, request, source) => {
  const door = await pacedDoor()
  await door.http(path, request)
  expect(door.paced).toEqual([source])
})

test("a request past its caller's rate is paced", async () => {
  const door = await pacedDoor({ maxRequestsPerSecondPerCaller: 1 })
  let status
  while (status !== 429) {
    door.paced.length = 0
    status = (await door.http('/metrics')).status
  }
  expect(door.paced).toEqual([ALICE])
})

test('a refused gRPC call is paced', async () => {
  const door = await pacedDoor()
  const call = (await rawGrpc(door.url)).open(SEND, TOKENS.alice)
  call.end(frame(Buffer.from([0xff])))
  expect(await call.status).not.toBe(0)
  expect(door.paced.at(-1)).toBe(ALICE)
})

test('only so many requests wait without a share of memory', async () => {
  const turn = Promise.withResolvers<void>()
  const paceQuery = vi.fn(() => turn.promise)
  const unadmitted = new Unadmitted({ paceQuery } as never)
  const waiting = Array.from({ length: 1024 }, () => unadmitted.pace('flood'))
  await unadmitted.pace('flood')
  expect(paceQuery).toHaveBeenCalledTimes(1024)

  turn.resolve()
  await Promise.all(waiting)
  await unadmitted.pace('flood')
  expect(paceQuery).toHaveBeenCalledTimes(1025)
})
