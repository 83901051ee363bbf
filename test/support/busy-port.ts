import { createServer } from 'node:net'
import { listenOnLoopback } from '../../src/demo/loopback.ts'
import { cleanUp } from './cleanup.ts'

/** A port that is taken until the test ends. */
export async function busyPort() {
  const server = createServer()
  const port = await listenOnLoopback(server)
  cleanUp(() => server.close())
  return port
}
