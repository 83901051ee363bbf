/** What becomes of a caller's work when the settings no longer allow it. */
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { listenOnLoopback } from '../../src/demo/loopback.ts'
import { ASK, ASK_TOOL, envelope, message, TOKENS, wire } from '../a2a/support.ts'
import { cliJson } from '../cli/support.ts'
import { startCluster as startHubNode } from '../hub/support/cluster.ts'
import { startLocalHub } from '../hub/support/hubs.ts'
import { replicaOptions, startCluster } from '../replicas/cluster.ts'
import { cleanUp } from '../support/cleanup.ts'
import { stateOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'

const alice = { id: 'alice', token: TOKENS.alice, access: 'full' }
const bob = { id: 'bob', token: TOKENS.bob }
const AS_BOB = { authorization: `Bearer ${TOKENS.bob}` }

const having = (...clients: object[]) => ({
  config: { auth: { clients }, push: { allowHosts: ['127.0.0.1'] }, agent: { maxConcurrentTasks: 2 } },
})
const stored = async (dsh: Dsh, id: string) => (await cliJson(dsh, 'tasks', id)).state
const revoked = (dsh: Dsh) => until(() => dsh.log.find((entry) => entry.message.startsWith('ended the work')))

/** It is down, so every webhook to it stays unfinished. */
async function startReceiver() {
  let posts = 0
  const server = createServer((_request, response) => response.writeHead(503).end(String(++posts)))
  const url = `http://127.0.0.1:${await listenOnLoopback(server)}/`
  cleanUp(() => server.close().closeAllConnections())
  return { configuration: { taskPushNotificationConfig: { url } }, posts: () => posts }
}

test("removing a client ends its tasks, streams and webhooks, and nobody else's", async () => {
  const dsh = await startDsh({ ...having(alice, bob), ui: false, patch: ASK_TOOL })
  const [a2a, { configuration }] = [wire(dsh), await startReceiver()]
  const [asAlice, asBob] = [await dsh.client(alice), await dsh.client(bob)]
  const finished = (await a2a.rpc('SendMessage', { message: message('hi'), configuration }, AS_BOB)).result
    .task
  const asking = await asBob.send(ASK)
  const [hers, his, neverRun] = [dsh.model.hold(), dsh.model.hold(), marker()]
  const kept = await asAlice.submit(hers.prompt)
  const stream = await a2a.stream('SendStreamingMessage', { message: message(his.prompt) }, AS_BOB)
  await his.reached()
  const queued = await asBob.submit(neverRun)

  // A new token is the same caller.
  await dsh.save(having({ ...alice, token: 'the-new-token-of-alice' }, bob))
  const headers = {
    ...AS_BOB,
    'content-type': 'application/json',
    'a2a-version': '1.0',
    expect: '100-continue',
  }
  const slow = request(dsh.url, { method: 'POST', headers })
  await once(slow, 'continue')
  await dsh.save(having({ ...alice, token: 'the-new-token-of-alice' }))

  expect((await revoked(dsh)).fields).toEqual({ callers: ['bob'], tasks: 3, webhooks: 1 })
  expect(await stream.ended).toBe(true)
  expect(stream.states.at(-1)).toBe('TASK_STATE_CANCELED')
  expect([await stored(dsh, asking.id), await stored(dsh, queued.id)]).toEqual(['canceled', 'canceled'])
  slow.end(JSON.stringify(envelope('SendMessage', { message: message(neverRun) })))
  expect((await once(slow, 'response'))[0].statusCode).toBe(401)
  expect(dsh.model.requestsFor(neverRun)).toEqual([])

  hers.release()
  const withNewToken = await dsh.client({ token: 'the-new-token-of-alice' })
  expect(stateOf(await withNewToken.settled(kept.id))).toBe('completed')
  await dsh.save(having(alice, bob))
  const { result } = await a2a.rpc('ListTaskPushNotificationConfigs', { taskId: finished.id }, AS_BOB)
  expect(result.configs ?? []).toEqual([])
})

test('lowering access cancels the tasks that had more, and raising it cancels none', async () => {
  const dsh = await startDsh({ ...having(alice, bob), ui: false })
  const [hers, his] = [dsh.model.hold(), dsh.model.hold()]
  const [asAlice, asBob] = [await dsh.client(alice), await dsh.client(bob)]
  const [lowered, raised] = [await asAlice.submit(hers.prompt), await asBob.submit(his.prompt)]
  await dsh.save(having({ ...alice, access: 'workspace' }, { ...bob, access: 'full' }))
  expect((await revoked(dsh)).fields).toMatchObject({ callers: ['alice'], tasks: 1 })
  expect(stateOf(await asAlice.get(lowered.id))).toBe('canceled')
  his.release()
  expect(stateOf(await asBob.settled(raised.id))).toBe('completed')
})

test('lowering hub.access cancels the hub tasks that had more, before they go on', async () => {
  const { dsh, model, dispatch, ended } = await startHubNode(await startLocalHub(), { ui: false })
  const held = model.hold()
  const taskId = await dispatch(held.prompt)
  await held.reached()
  await dsh.reload({ config: { hub: { access: 'workspace' } } })
  await ended(taskId)
  expect([await stored(dsh, taskId), model.requestsFor(held.prompt).length]).toEqual(['canceled', 1])
})

test('a client that was removed while the node was down has nothing run or sent', async () => {
  const dsh = await startDsh({ ...having(alice, bob), ui: false })
  const { configuration, posts } = await startReceiver()
  const [held, neverRun] = [dsh.model.hold(), marker()]
  const params = { message: message(held.prompt, { contextId: 'c' }), configuration }
  await wire(dsh).stream('SendStreamingMessage', params, AS_BOB)
  const queued = await (await dsh.client(bob)).submit(neverRun, { contextId: 'c' })
  await until(posts)
  await dsh.kill()

  const postsBefore = posts()
  await dsh.start(having(alice))
  expect((await revoked(dsh)).fields).toEqual({ callers: ['bob'], tasks: 2, webhooks: 1 })
  expect(await stored(dsh, queued.id)).toBe('canceled')
  expect([dsh.model.requestsFor(neverRun), posts()]).toEqual([[], postsBefore])
})

test("the generated token's tasks go on when the first client takes its place", async () => {
  const dsh = await startDsh({ ui: false })
  const [held, operator] = [dsh.model.hold(), await dsh.client()]
  const { id } = await operator.submit(held.prompt)
  await dsh.save(having(alice))
  await expect(operator.get(id)).rejects.toThrow()
  held.release()
  await until(async () => (await stored(dsh, id)) === 'completed')
})

describe('replicas', () => {
  test('one that has not heard of a client leaves it alone, and one that revokes it does so everywhere', async () => {
    const { replicas, model, url } = await startCluster()
    const [first, stale, third] = replicas
    const { config } = replicaOptions(url)
    const withBob = { ...config, auth: { ...config.auth, clients: [...config.auth.clients, bob] } }
    for (const dsh of [first, third]) await dsh.reload({ config: withBob })
    const [held, asBob] = [model.hold(), await first.client(bob)]
    const { id } = await asBob.submit(held.prompt)
    await held.reached()

    // It restarts and revokes another caller, so it has certainly looked at every open task.
    await stale.restart({ config: { ...config, auth: { clients: config.auth.clients } } })
    await until(() => !readFileSync(join(stale.home, 'a2a-node-control/callers.json')).includes('token-'))
    expect(stateOf(await asBob.get(id))).toBe('working')

    await third.save({ config })
    expect(stateOf(await asBob.settled(id))).toBe('canceled')
  })
})
