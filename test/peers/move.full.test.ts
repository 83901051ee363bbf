import { expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { replicaOptions } from '../replicas/cluster.ts'
import { answerOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { startPostgres } from '../support/postgres.ts'
import { ask } from './pair.ts'
import { startStock } from './stock.ts'

test('a conversation with a peer goes on after the node has moved to PostgreSQL', async () => {
  const [stock, postgres] = await Promise.all([startStock(), startPostgres()])
  const config = { peers: [{ name: 'stock', url: stock.url }] }
  const [dsh, url] = await Promise.all([startDsh({ config }), postgres.createDatabase()])
  const { contextId } = await (await dsh.client()).send(ask('stock', 'before'))
  await dsh.stop()
  expect((await cli(dsh, ['move'], { env: { A2A_NODE_STORE_SECRET_URL: url } })).code).toBe(0)

  const auth = { clients: [{ id: 'operator', token: dsh.token, access: 'full' }] }
  await dsh.start(replicaOptions(url, { ...config, auth }))
  const task = await (await dsh.client()).send(ask('stock', 'recall'), { contextId })
  expect(answerOf(task)).toBe('before,recall')
})
