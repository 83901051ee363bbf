import { join } from 'node:path'
import { expect, test } from 'vitest'
import { remoteControl } from '../../src/cli/socket-client.ts'
import { serveControl } from '../../src/operator/socket.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'

test('a second node in the same home leaves the socket alone, and takes it once the first has gone', async () => {
  const dshHome = temporaryDirectory()
  const retries = []
  const clock: any = { after: (_ms, fire) => void retries.push(fire) }
  const serve = async (name) => {
    const control: any = { status: async () => name }
    const socket = await serveControl(control, {
      dshHome,
      limits: { maxRequestBytes: 100 },
      clock,
      log: console,
    })
    cleanUp(() => socket.close())
    return socket
  }
  const node = remoteControl(join(dshHome, 'a2a-node-control/socket'))

  const first = await serve('first')
  await serve('second')
  expect(await node.status()).toBe('first')

  first.close()
  retries.pop()()
  await expect.poll(() => node.status()).toBe('second')
})
