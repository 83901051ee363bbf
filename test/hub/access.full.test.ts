import { readdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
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
