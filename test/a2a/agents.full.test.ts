/** Named agents on one real dsh, through every way in. */
import { randomUUID } from 'node:crypto'
import { realpathSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { RestTransportFactory } from '@a2a-js/sdk/client'
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc'
import { LegacyA2AService } from '@a2a-js/sdk/compat/v0_3/server/grpc'
import * as grpc from '@grpc/grpc-js'
import { beforeAll, describe, expect, test } from 'vitest'
import { cli, cliJson } from '../cli/support.ts'
import { startCluster, type Cluster } from '../hub/support/cluster.ts'
import { startLocalHub } from '../hub/support/hubs.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, connect, stateOf, statusTextOf, type Identity } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { grpcAddressOf } from './grpc-support.ts'
import { ASK, envelope, message, TOKENS, wire } from './support.ts'
import { startReceiver } from './webhook-receiver.ts'

const INSTRUCTIONS = 'Never promise a refund of {{amount}}.'
const BILLING = {
  id: 'billing',
  card: { name: 'Billing', inputModes: ['text/plain'] },
  model: 'deepseek-v4-pro',
  reasoningEffort: 'low',
  instructions: INSTRUCTIONS,
}

let c: Cluster
let dsh: Dsh
let review: object

const settings = ({ agents = [BILLING, review], ofBob = ['billing'] } = {}) => ({
  config: {
    server: { grpcPort: 0 },
    push: { allowHosts: ['127.0.0.1'] },
    card: { description: 'Of the company.' },
    agent: { instructions: 'Be brief.' },
    agents,
    auth: {
      clients: [
        { id: 'alice', token: TOKENS.alice, access: 'full' },
        { id: 'bob', token: TOKENS.bob, agents: ofBob },
      ],
    },
  },
})
const urlOf = (agent: string) => (agent ? `${dsh.url}/agents/${agent}` : dsh.url)
const clientOf = (agent: string, identity?: Identity) =>
  connect(`${urlOf(agent)}/`, { token: TOKENS.alice, ...identity })
const wireOf = (agent: string) => wire({ url: urlOf(agent) })
const as = (token: string) => ({ authorization: `Bearer ${token}` })
const requestFor = (prompt: string) => dsh.model.requestsFor(prompt)[0]!
const systemFor = (prompt: string) => requestFor(prompt).messages[0]!.text

/** Resolves to a new conversation of Alice's with the agent, and the word that only it knows. */
async function begin(agent: string, contextId: string = randomUUID()) {
  const secret = marker()
  const task = await (await clientOf(agent)).send(secret, { contextId })
  return { contextId, secret, task }
}

beforeAll(async () => {
  const cwd = join(realpathSync(temporaryDirectory()), 'review')
  review = { id: 'review', model: 'reviewer', preset: 'minimal', cwd }
  c = await startCluster(await startLocalHub(), { ...settings(), env: { PEER_TOKEN: TOKENS.bob } })
  dsh = c.dsh
})

describe('named agents', () => {
  test('with different models and the same contextId stay apart', async () => {
    const contextId = randomUUID()
    const models = { '': 'deepseek-v4-flash', billing: 'deepseek-v4-pro', review: 'reviewer' }
    const secrets = {}
    for (const agent of Object.keys(models)) {
      const client = await clientOf(agent)
      await client.send((secrets[agent] = marker()), { contextId, messageId: contextId })
    }
    for (const [agent, model] of Object.entries(models)) {
      expect(answerOf(await (await clientOf(agent)).send('recall', { contextId }))).toBe(secrets[agent])
      expect(dsh.model.requests.at(-1)!.body.model).toBe(model)
      expect((await wireOf(agent).http(`/tasks?contextId=${contextId}`)).json.totalSize).toBe(2)
    }
  })

  test('have their own effort, instructions, preset and directory, or else the top-level ones', async () => {
    const [billing, root, minimal] = [await begin('billing'), await begin(''), await begin('review')]
    expect(requestFor(billing.secret).body).toMatchObject({ reasoning_effort: 'low' })
    expect(requestFor(root.secret).body).toMatchObject({ reasoning_effort: 'high' })
    expect(systemFor(billing.secret).split('\n').at(-1)).toBe(INSTRUCTIONS)
    expect(systemFor(billing.secret)).not.toContain('Be brief.')
    expect(systemFor(root.secret)).toMatch(/Be brief\.$/)
    expect(systemFor(minimal.secret)).toMatch(/Be brief\.$/)
    expect(requestFor(minimal.secret).tools).toContain('str_replace_editor')
    const { binding } = await cliJson(dsh, 'history', minimal.contextId)
    expect(binding.cwd).toBe((review as any).cwd)

    const confined = marker()
    await (await clientOf('billing', { token: TOKENS.bob })).send(confined)
    expect(systemFor(confined)).toContain(INSTRUCTIONS)
  })

  test('give their model and instructions to subagents', async () => {
    const prompt = `helper ${randomUUID()}`
    await (await clientOf('billing')).send(call('subagent', { description: 'help', prompt }))
    const request = dsh.model.requests.find((each) => each.prompt.startsWith(prompt))!
    expect(request.body.model).toBe('deepseek-v4-pro')
    expect(request.messages[0]!.text).toContain(INSTRUCTIONS)
  })

  test("know nothing of one another's tasks", async () => {
    const { task } = await begin('billing')
    for (const other of ['', 'review']) {
      for (const path of ['', ':subscribe', '/pushNotificationConfigs'])
        expect((await wireOf(other).http(`/tasks/${task.id}${path}`)).status).toBe(404)
    }
    expect((await wireOf('billing').http(`/tasks/${task.id}`)).status).toBe(200)
  })

  test('have a card of their own at each of its addresses, and take only what it says', async () => {
    const a2a = wireOf('billing')
    const { json: card } = await a2a.http('/.well-known/agent-card.json')
    expect(card).toMatchObject({ name: 'Billing', description: 'Of the company.' })
    expect(card.supportedInterfaces.map(({ url, tenant }) => tenant ?? url)).toEqual([
      ...Array(2).fill(urlOf('billing')),
      '/agents/billing',
      ...Array(2).fill(urlOf('billing')),
    ])
    for (const path of [
      '',
      '/',
      '/.well-known/agent.json',
      '//.well-known/agent-card.json',
      '/acme/.well-known/agent-card.json',
    ])
      expect((await a2a.http(path)).json).toEqual(card)
    const legacy = { headers: { 'a2a-version': '' } }
    expect((await a2a.http('/.well-known/agent-card.json', legacy)).json.url).toBe(urlOf('billing'))
    for (const [path, init] of [
      ['/extendedAgentCard'],
      ['/v1/card', legacy],
      ['/agent/authenticatedExtendedCard', legacy],
    ] as const)
      expect((await a2a.http(path, init)).json.name).toBe('Billing')
    expect((await wireOf('').http('/')).json.name).toBe('DeepSeek Harness')

    const data = { message: message('', { parts: [{ data: {} }] }) }
    expect((await a2a.rpc('SendMessage', data)).error.code).toBe(-32005)
    expect((await wireOf('').rpc('SendMessage', data)).result).toBeDefined()
  })

  test('are served on every binding, in both versions', async () => {
    const { contextId, secret } = await begin('billing')
    const rest = await clientOf('billing', {
      transport: (fetchImpl) => new RestTransportFactory({ fetchImpl }),
    })
    expect(answerOf(await rest.send('recall', { contextId }))).toBe(secret)

    const { sdk, request } = await clientOf('billing', { transport: () => new GrpcTransportFactory() })
    const options = { serviceParameters: as(TOKENS.alice) }
    expect(answerOf((await sdk.sendMessage(request('recall', { contextId }), options)) as any)).toBe(secret)
    expect((await sdk.getAgentCard(options)).name).toBe('Billing')

    const headers = { 'a2a-version': '' }
    const old = {
      kind: 'message',
      messageId: randomUUID(),
      role: 'user',
      contextId,
      parts: [{ kind: 'text', text: 'recall' }],
    }
    const rpc = await wireOf('billing').http('', {
      body: envelope('message/send', { message: old }),
      headers,
    })
    expect(rpc.text).toContain(secret)
    expect((await wireOf('billing').http(`/v1/tasks/${rpc.json.result.id}`, { headers })).text).toContain(
      secret,
    )

    const Legacy = grpc.makeClientConstructor(LegacyA2AService, 'A2AService')
    const legacy: any = new Legacy(await grpcAddressOf(dsh.url), grpc.credentials.createInsecure())
    cleanUp(() => legacy.close())
    const content = [{ part: { $case: 'text', value: 'recall' } }]
    const stream = (agent: string) =>
      legacy.sendStreamingMessage(
        { request: { messageId: randomUUID(), contextId, taskId: '', role: 1, content, extensions: [] } },
        grpc.Metadata.fromHttp2Headers({ ...as(TOKENS.alice), 'a2a-agent': agent }),
      )
    expect(JSON.stringify(await stream('billing').toArray())).toContain(secret)
    await expect(stream('nobody').toArray()).rejects.toMatchObject({ code: grpc.status.NOT_FOUND })
  })

  test('are never stood in for by the default agent', async () => {
    for (const agent of ['nobody', 'Billing', '']) {
      for (const path of ['/.well-known/agent-card.json', '/tasks'])
        expect((await wireOf('').http(`/agents/${agent}${path}`)).status).toBe(404)
    }
    expect((await wireOf('').http('/agents/.well-known/agent-card.json')).text).toContain('with a slash')
    expect((await wireOf('billing').rpc('ListTasks', { tenant: '/agents/review' })).error.code).toBe(-32602)
    expect((await wireOf('billing').http('/metrics')).status).toBe(404)
    // A tenant may still be called `agents`.
    expect((await wireOf('').http('/agents/message:send', { body: { message: message('hi') } })).status).toBe(
      200,
    )
    expect((await wireOf('').http('/agents/tasks')).json.totalSize).toBe(1)
  })

  test("are closed to a client whose list lacks them, and the loss of one ends that client's work there", async () => {
    const headers = as(TOKENS.bob)
    const statusAt = async (agent: string) => (await wireOf(agent).http('/tasks', { headers })).status
    expect([await statusAt(''), await statusAt('review'), await statusAt('billing')]).toEqual([403, 403, 200])
    const byTenant = await wireOf('').rpc('ListTasks', { tenant: '/agents/review' }, headers)
    expect(byTenant.error.message).toContain('may not call the agent "review"')

    await dsh.save(settings({ ofBob: ['billing', 'default'] }))
    const ask = async (agent: string) => (await clientOf(agent, { token: TOKENS.bob })).send(ASK)
    const [lost, kept] = [await ask(''), await ask('billing')]
    await dsh.save(settings())
    await until(() => dsh.log.some((entry) => entry.message === 'ended the work of revoked callers'))
    expect((await cliJson(dsh, 'tasks', lost.id)).state).toBe('canceled')
    expect((await cliJson(dsh, 'tasks', kept.id)).state).toBe('input-required')
  })

  test('are picked by the hub with metadata.agent', async () => {
    const [secret, metadata] = [marker(), { agent: 'billing' }]
    const { contextId } = await c.run(secret, { metadata })
    expect(requestFor(secret).body.model).toBe('deepseek-v4-pro')
    expect((await c.next(() => c.send(marker(), { metadata }))).kind).toBe('completed')
    expect(dsh.model.requests.at(-1)!.body.model).toBe('deepseek-v4-pro')
    expect((await c.run('recall', { contextId, metadata })).data.finalResponse).toBe(secret)
    expect((await c.run('recall', { contextId })).message).toContain('unknown contextId')
    expect((await c.run('hi', { metadata: { agent: 'nobody' } })).message).toContain('no agent "nobody"')

    const taskId = await c.dispatch(ASK, { metadata })
    await c.reached(taskId, 'INPUT_REQUIRED')
    const wrong = await c.next(() => c.dispatch('red', { taskId, metadata: { agent: 'review' } }))
    expect(wrong.message).toContain('metadata.agent does not match')
    expect((await c.run('blue', { taskId })).data.finalResponse).toContain('blue')
  })

  test('serve their large files under their own address alone', async () => {
    const content = marker().repeat(200_000)
    writeFileSync(join(dsh.workspace, 'large.txt'), content)
    const { artifacts } = await wireOf('billing').send(
      call('publish_artifact', { name: 'large', path: 'large.txt' }),
    )
    const link: string = artifacts.flatMap(({ parts }) => parts).find(({ url }) => url).url
    const path = link.replace(urlOf('billing'), '')
    expect((await wireOf('billing').http(path)).text === content).toBe(true)
    for (const other of ['', 'review', 'nobody']) expect((await wireOf(other).http(path)).status).toBe(404)
  })

  test('can be a peer', async () => {
    const peers = [{ name: 'invoices', url: urlOf('billing'), tokenEnv: 'PEER_TOKEN' }]
    await dsh.save({ config: { ...settings().config, peers } })
    const text = `for the peer ${randomUUID()}`
    const task = await (await clientOf('')).send(call('ask_peer', { peer: 'invoices', message: text }))
    expect(answerOf(task)).toContain(`echo: ${text}`)
    expect(dsh.model.requests.find(({ prompt }) => prompt === text)!.body.model).toBe('deepseek-v4-pro')
    await dsh.save(settings())
  })

  test('are picked and shown by the command line', async () => {
    const [context, secret] = [randomUUID(), marker()]
    await cli(dsh, ['send', '--agent', 'review', '--context', context, secret])
    expect(requestFor(secret).body.model).toBe('reviewer')
    await begin('', context)
    const unknown = await cli(dsh, ['send', '--agent', 'nobody', 'hi'])
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('no agent "nobody"') })

    expect((await cli(dsh, ['tasks', '-c', context])).stdout).toMatch(
      /AGENT.*alice +default.*operator +review/s,
    )
    const agentsIn = async (agent: string) =>
      new Set((await cliJson(dsh, 'tasks', '--agent', agent)).tasks.map(({ caller }) => caller.agent))
    expect([await agentsIn('review'), await agentsIn('default')]).toEqual([
      new Set(['review']),
      new Set([undefined]),
    ])
    expect((await cli(dsh, ['history', context])).stderr).toContain('Add --agent')
    expect((await cli(dsh, ['history', context, '--agent', 'review'])).stdout).toMatch(/^Agent +review$/m)
    const [{ conversationKey }] = (await cliJson(dsh, 'tasks', '-c', context, '--agent', 'review')).tasks
    expect((await cli(dsh, ['forget', conversationKey, '--agent', 'billing', '--yes'])).stderr).toContain(
      'no conversation of the agent billing',
    )
    expect((await cliJson(dsh, 'reset', context, '--agent', 'review', '--yes')).binding.presetId).toBe(
      'minimal',
    )
    expect((await cli(dsh, ['status'])).stdout).toContain(
      `billing, ${urlOf('billing')}, model deepseek-v4-pro`,
    )
    const { findings } = await cliJson(dsh, 'doctor')
    expect(findings.filter(({ check }) => check === 'model')).toHaveLength(3)
  })
})

describe('a save', () => {
  test("changes an old conversation's instructions, a new one's model, and the card", async () => {
    const { contextId } = await begin('billing')
    const changed = { ...BILLING, card: { name: 'Invoices' }, model: 'newer', instructions: 'Be kind.' }
    expect((await dsh.save(settings({ agents: [changed, review] }))).message).toBe(
      'applied the saved settings',
    )
    const [old, fresh] = [await begin('billing', contextId), await begin('billing')]
    expect(systemFor(old.secret)).toMatch(/Be kind\.$/)
    expect([old, fresh].map(({ secret }) => requestFor(secret).body.model)).toEqual([
      'deepseek-v4-pro',
      'newer',
    ])
    expect((await wireOf('billing').http('/')).json.name).toBe('Invoices')
    await dsh.save(settings())
  })

  test('that removes an agent deletes nothing, and its work goes on once it is back', async () => {
    const receiver = await startReceiver()
    const client = await clientOf('billing')
    const { contextId, secret } = await begin('billing')
    const parked = await client.send(ASK)
    const held = dsh.model.hold()
    const running = await client.submit(held.prompt, { contextId })
    await held.reached()
    const cutOff = dsh.model.hold()
    const interrupted = await client.submit(cutOff.prompt)
    await cutOff.reached()
    const unrun = marker()
    const configuration = { returnImmediately: true, taskPushNotificationConfig: { url: receiver.url } }
    const queued = await wireOf('billing').send(unrun, { contextId }, configuration)

    const without = settings({ agents: [{ id: 'other' }, review], ofBob: [] })
    expect((await dsh.save(without)).message).toBe('applied the saved settings')
    expect((await wireOf('billing').http(`/tasks/${running.id}`)).status).toBe(404)
    held.release()
    await receiver.hears('FAILED')
    expect((await cli(dsh, ['send', '--task', parked.id, 'red'])).stderr).toContain('no agent "billing"')

    await dsh.restart()
    await until(
      async () => (await cliJson(dsh, 'tasks', interrupted.id)).failure?.code === 'AGENT_UNAVAILABLE',
    )
    expect(dsh.model.requestsFor(cutOff.prompt)).toHaveLength(1)
    await dsh.save(settings())
    const again = await clientOf('billing')
    expect(answerOf(await again.get(running.id))).toBe('released')
    expect(statusTextOf(await again.get(queued.id))).toContain('no agent "billing"')
    expect(dsh.model.requestsFor(unrun)).toEqual([])
    expect(stateOf(await again.send('red', { taskId: parked.id }))).toBe('completed')
    expect(answerOf(await again.send('recall', { contextId }))).toBe(secret)
    expect(dsh.model.requests.at(-1)!.body).toMatchObject({
      model: 'deepseek-v4-pro',
      reasoning_effort: 'low',
    })
  })
})
