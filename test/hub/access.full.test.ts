import { readdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { temporaryDirectory } from '../support/cleanup.ts'
import { commit } from '../workspaces/origin.ts'
import { call, marker } from '../support/model.ts'
import { startCluster } from './support/cluster.ts'
import { startLocalHub } from './support/hubs.ts'

const bash = (command: string) => call('bash', { command, description: 'test' })

test('hub.access confines each hub caller to a directory of its own', async () => {
  const c = await startCluster(await startLocalHub(), { config: { hub: { access: 'sandbox' } } })
  const secret = join(c.dsh.workspace, 'secret.txt')
  writeFileSync(secret, marker())
  expect((await c.run(bash(`cat ${secret}`))).data.finalResponse).toContain('No such file')

  const fromNode = await c.next(() => c.send(bash('touch made; pwd')))
  const directory = fromNode.data.finalResponse.trim()
  expect(dirname(directory)).toBe(`${c.dsh.home}-workspaces/hub.callers`)
  expect(readdirSync(directory)).toEqual(['made'])
  expect((await c.run(bash(`ls ${directory}`))).data.finalResponse).toContain('No such file')
  // The coordinator may address any node's conversation.
  expect((await c.run(bash('ls'), { contextId: fromNode.contextId })).data.finalResponse).toBe('made\n')

  const hinted = await c.run('hello', { metadata: { workspace: c.dsh.workspace } })
  expect(hinted.message).toContain('takes no workspace')

  await c.rejoined(() => c.dsh.reload({ config: { hub: { access: 'workspace' } } }))
  expect((await c.run(bash('ls'))).data.finalResponse).toContain('not available')
})

test('a hub caller gets a checkout of a repository that hub.repositories lists, and hears its patch', async () => {
  const url = temporaryDirectory()
  commit(url, 'main', { 'name.txt': 'main\n' })
  commit(url, 'topic', { 'name.txt': 'topic\n' })
  const repositories = ['app', 'private'].map((name) => ({ name, url }))
  const hub = { access: 'sandbox', repositories: ['app'] }
  const c = await startCluster(await startLocalHub(), { config: { repositories, hub } })
  const on = (repository: unknown) => ({ metadata: { repository } })

  const done = await c.run(bash('cat name.txt; echo new > new.txt'), on({ name: 'app', ref: 'topic' }))
  expect(done.data.finalResponse).toBe('topic\n')
  expect(JSON.stringify(c.events(done.taskId))).toContain('changes.patch')
  const fromNode = await c.next(() => c.send(bash('cat name.txt'), on({ name: 'app', ref: 'main' })))
  expect(fromNode.data.finalResponse).toBe('main\n')

  const moved = await c.run('hi', { contextId: done.contextId, ...on({ name: 'app', ref: 'main' }) })
  expect(moved.message).toContain('repository conflict')
  expect((await c.run('hi', on({ name: 'private' }))).message).toContain('This caller may use: app')
  expect((await c.run('hi', on(url))).message).toContain('It takes no URL')
})
