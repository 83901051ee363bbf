/** Saves of the settings, on one running dsh. */
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc'
import { beforeAll, describe, expect, test } from 'vitest'
import { message, TOKENS, wire } from '../a2a/support.ts'
import { cli, cliJson } from '../cli/support.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { prepareDsh, startDsh, type Dsh } from '../support/dsh.ts'
import { call } from '../support/model.ts'
import { until } from '../support/wait.ts'

const clients = [{ id: 'alice', token: TOKENS.alice, access: 'full' }]
const BASE = { auth: { clients }, server: { grpcPort: 0 } }
const APPLIED = { message: 'applied the saved settings' }

const yaml = (...lines: string[]) =>
  [
    '- { id: web-search-deepseek, disabled: true }',
    '- id: a2a-node',
    '  config:',
    '    server: { port: 0, grpcPort: 0 }',
    `    auth: ${JSON.stringify({ clients })}`,
    ...lines,
    '',
  ].join('\n')

describe('a running node', () => {
  let dsh: Dsh
  let a2a: ReturnType<typeof wire>
  const save = (config: object) => dsh.save({ config: { ...BASE, ...config } })
  const write = (contents: string | Buffer) => dsh.saving(() => writeFileSync(dsh.settingsFile, contents))
  const cardName = async () => (await a2a.http('/.well-known/agent-card.json')).json.name
  const starts = () => dsh.log.filter((entry) => entry.message === 'started').length

  beforeAll(async () => {
    dsh = await startDsh({ config: BASE, ui: false })
    a2a = wire(dsh)
  })

  test('a 10 s command and its stream run unbroken through a refused save and a good one', async () => {
    const command = 'echo ran >> ledger; sleep 10; until [ -e saved ]; do sleep 0.1; done; echo finished'
    const prompt = call('bash', { command, description: 'Wait' })
    const stream = await a2a.stream('SendStreamingMessage', { message: message(prompt) })
    await until(() => existsSync(join(dsh.workspace, 'ledger')))

    const refused = await save({ card: { name: 'Refused' }, agent: { maxConcurrentTasks: 'many' } })
    expect(refused.fields.problems).toEqual([expect.stringContaining('agent.maxConcurrentTasks: takes')])
    expect(await cardName()).toBe('DeepSeek Harness')

    const auth = { clients: [...clients, { id: 'bob', token: TOKENS.bob }] }
    expect(await save({ card: { name: 'Good' }, auth })).toMatchObject(APPLIED)
    expect(await cardName()).toBe('Good')
    expect(answerOf(await (await dsh.client({ token: TOKENS.bob })).send('hi'))).toBe('echo: hi')

    writeFileSync(join(dsh.workspace, 'saved'), '')
    expect(await stream.ended).toBe(true)
    expect(stream.states.at(-1)).toBe('TASK_STATE_COMPLETED')
    expect(stream.answer).toContain('finished')
    expect(readFileSync(join(dsh.workspace, 'ledger'), 'utf8')).toBe('ran\n')
    expect(starts()).toBe(1)
  })

  test('more slots start a task that was queued, and a new timeout holds for the next turn', async () => {
    const alice = await dsh.client({ token: TOKENS.alice })
    await save({ agent: { maxConcurrentTasks: 1 } })
    const [first, second] = [dsh.model.hold(), dsh.model.hold()]
    const running = await alice.submit(first.prompt)
    await first.reached()
    const queued = await alice.submit(second.prompt)
    expect(stateOf(await alice.get(queued.id))).toBe('submitted')

    await save({ agent: { maxConcurrentTasks: 2, turnTimeoutMs: 50 } })
    expect(stateOf(await alice.settled(queued.id))).toBe('failed')
    first.release()
    expect(stateOf(await alice.settled(running.id))).toBe('completed')
  })

  test('limits and media types hold from the next request, on both ports', async () => {
    const grpc = await dsh.client({ transport: () => new GrpcTransportFactory() })
    const serviceParameters = { authorization: `Bearer ${TOKENS.alice}` }
    const sendLarge = () => grpc.sdk.sendMessage(grpc.request('x'.repeat(3000)), { serviceParameters })
    const sending = (text: string, fields?: object) =>
      a2a.rpc('SendMessage', { message: message(text, fields) })
    const webhook = { taskPushNotificationConfig: { url: 'http://127.0.0.1/' } }

    await save({ limits: { maxRequestBytes: 2000 }, card: { inputModes: ['text/plain'] } })
    await expect(sendLarge()).rejects.toThrow(/larger than max/)
    expect((await sending('x'.repeat(3000))).error.message).toContain('2000')
    expect((await sending('', { parts: [{ data: {} }] })).error.message).toContain('text/plain')
    expect(
      (await a2a.rpc('SendMessage', { message: message('hi'), configuration: webhook })).error.message,
    ).toContain('push.allowHosts')

    await save({ limits: { maxRequestsPerSecondPerCaller: 1 } })
    await until(async () => (await a2a.http('/tasks')).status === 429)
    await save({})
    expect(stateOf((await sendLarge()) as any)).toBe('completed')
    expect(starts()).toBe(1)
  })

  test('every save in place is applied, and never the part of it that was written first', async () => {
    for (const pauseMs of [0, 1, 5, 10, 20, 40]) {
      const entry = await dsh.saving(async () => {
        await using file = await open(dsh.settingsFile, 'w')
        await file.write(yaml().replace(/ +auth.*\n/, ''))
        await sleep(pauseMs)
        await file.write(`    auth: ${JSON.stringify({ clients })}\n    card: { name: After ${pauseMs} }\n`)
      })
      expect(entry).toMatchObject({ ...APPLIED, fields: { changed: ['card.name'] } })
      expect(await cardName()).toBe(`After ${pauseMs}`)
    }
  })

  test('a syntax error is shown wherever an operator looks, until it is mended', async () => {
    const place = `${dsh.settingsFile}:7: is not valid YAML`
    const metric = async () =>
      /^a2a_node_settings_problems (\d+)/m.exec((await a2a.http('/metrics')).text)![1]
    const refused = await write(yaml('    card:', '      name: a: b'))
    expect(refused).toMatchObject({ level: 'error', fields: { problems: [expect.stringContaining(place)] } })
    expect((await cli(dsh, ['status'])).stdout).toContain(place)
    expect(await cli(dsh, ['doctor'])).toMatchObject({ code: 1, stdout: expect.stringContaining(place) })
    expect(await metric()).toBe('1')

    expect(await write(yaml())).toMatchObject(APPLIED)
    expect(await metric()).toBe('0')
    expect((await cliJson(dsh, 'status')).settingsProblems).toEqual([])
  })

  test.each([
    ['settings beside config', yaml().replace('    auth', '  auth'), ':5: dsh ignores auth here'],
    ['a key file that is missing', yaml('    card: { signingKeyFile: /no/such }'), 'cannot read /no/such'],
    ['GBK', Buffer.from(yaml('    card: { name: \xd6\xfa\xca\xd6 }'), 'latin1'), ':6: is not UTF-8'],
    [
      'an expression that throws',
      yaml('    card: { name: !!js nothing.here }'),
      'it refused the row a2a-node',
    ],
    [
      'another row that is wrong',
      yaml('    card: { name: x }', '- insert: [{ id: lost, name: ./lost.js }]'),
      'the row lost',
    ],
  ])('%s changes nothing', async (_name, contents, problem) => {
    expect((await write(contents)).fields.problems).toEqual([expect.stringContaining(problem)])
    expect(await cardName()).toBe('DeepSeek Harness')
    expect((await a2a.http('/tasks')).status).toBe(200)
  })

  test('numbers and expressions mean what they mean to dsh', async () => {
    const lines = ['    card: { name: !!js "[1, 2].join()" }', '    agent: { turnTimeoutMs: 0x1000 }']
    expect(await write(yaml(...lines))).toMatchObject(APPLIED)
    expect(await cardName()).toBe('1,2')
  })

  test('a key that is not live reopens the node, each time', async () => {
    for (const heartbeatIntervalMs of [1000, 2000]) {
      const server = { grpcPort: 0, heartbeatIntervalMs }
      expect(await save({ server })).toMatchObject({ message: 'started' })
      const reopening = dsh.log.findLast((entry) => entry.message.startsWith('reopening'))
      expect(reopening!.fields.because).toEqual(['server.heartbeatIntervalMs'])
      expect(await save({ server, card: { name: 'Live again' } })).toMatchObject(APPLIED)
    }
    expect((await a2a.send('hello')).status.state).toBe('TASK_STATE_COMPLETED')
  })

  test('a reopening waits for a running command, and its task goes on', async () => {
    const command = 'echo ran >> steps; until [ -e go ]; do sleep 0.1; done; echo finished'
    const { id } = await (
      await dsh.client({ token: TOKENS.alice })
    ).submit(call('bash', { command, description: 'Wait' }))
    await until(() => existsSync(join(dsh.workspace, 'steps')))
    const draining = () => until(async () => (await a2a.http('/healthz')).status === 503)

    const cancelled = save({ server: { grpcPort: 0, heartbeatIntervalMs: 3000 } })
    await draining()
    await cli(dsh, ['drain', '--cancel'])
    expect((await cancelled).fields.problems).toEqual([expect.stringContaining('drain was cancelled')])

    const reopened = save({})
    await draining()
    writeFileSync(join(dsh.workspace, 'go'), '')
    expect(await reopened).toMatchObject({ message: 'started' })
    expect(answerOf(await (await dsh.client({ token: TOKENS.alice })).settled(id))).toContain('finished')
    expect(readFileSync(join(dsh.workspace, 'steps'), 'utf8')).toBe('ran\n')
  })

  test("a reopening does not end an operator's drain, and follows once that is cancelled", async () => {
    expect((await cli(dsh, ['drain'])).code).toBe(0)
    const postponed = await save({ server: { grpcPort: 0, heartbeatIntervalMs: 4000 } })
    expect(postponed.fields.problems).toEqual([expect.stringContaining('would end the drain')])
    expect((await a2a.http('/healthz')).status).toBe(503)

    expect(await dsh.saving(() => cli(dsh, ['drain', '--cancel']))).toMatchObject({ message: 'started' })
    expect(await save({})).toMatchObject({ message: 'started' })
  })

  test('a reload that another row causes keeps the saved settings', async () => {
    const entry = await write(
      yaml(
        '    card: { name: Kept }',
        '- { id: agent-loop, config: { agents: [], maxParallelToolCalls: 3 } }',
      ),
    )
    expect(entry).toMatchObject({ message: 'started' })
    expect(await cardName()).toBe('Kept')
  })
})

test('a node whose settings do not reach it takes no work, until a save mends them', async () => {
  const dsh = await prepareDsh({ config: BASE, ui: false, env: { A2A_NODE_PORT: '0' } })
  const homePatch = join(dsh.home, 'cordis.patch.yml')
  writeFileSync(homePatch, '- id: a2a-node\n  agent: { sandboxMode: read-only }\n')
  await dsh.start()
  const a2a = wire(dsh)
  expect((await a2a.rpc('SendMessage', { message: message('hello') })).error.message).toContain('settings')
  expect((await a2a.http('/healthz')).status).toBe(503)
  expect(await cliJson(dsh, 'status')).toMatchObject({
    state: 'refusing',
    settingsProblems: [expect.stringContaining(`${homePatch}:2: dsh ignores agent`)],
  })
  expect(dsh.model.requests).toEqual([])

  await dsh.saving(() => rmSync(homePatch))
  expect((await a2a.send('hello')).status.state).toBe('TASK_STATE_COMPLETED')
})

test('an edit of the hub file applies, and one of a --patch file is reported', async () => {
  const dsh = await prepareDsh({ ui: false })
  const [hubFile, overlay] = [join(dsh.root, 'hub.json'), join(dsh.root, 'overlay.yml')]
  const row = (name: string) => `- id: a2a-node\n  config: { server: { port: 0 }, card: { name: ${name} } }\n`
  writeFileSync(hubFile, '{}')
  writeFileSync(overlay, row('First'))
  await dsh.start({ env: { SUNSET_CONFIG_FILE: hubFile }, flags: ['--patch', overlay] })

  await dsh.saving(() => writeFileSync(hubFile, '{ "maxConcurrency": 7 }'))
  expect(await cliJson(dsh, 'status')).toMatchObject({ slotLimit: 7 })
  const { fields } = await dsh.saving(() => writeFileSync(overlay, row('Second')))
  expect(fields.problems).toEqual([expect.stringMatching(/overlay.yml:1: .* Restart it/)])
})
