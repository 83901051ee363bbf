import { once } from 'node:events'
import { createServer } from 'node:net'
import { listenOnLoopback } from '../../src/demo/loopback.ts'

/** For the rare test that has to know a port in advance. Everything else listens on port 0. */
export async function freePort() {
  const server = createServer()
  const port = await listenOnLoopback(server)
  await once(server.close(), 'close')
  return port
}
