import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:net'

/** Linux hands out ports from 32768 up, so any socket could take one of those before the test listens on it. */
const UNASSIGNED_PORTS = [20_000, 32_768] as const

/** For the rare test that has to know a port in advance. Everything else listens on port 0. */
export async function freePort(): Promise<number> {
  const port = randomInt(...UNASSIGNED_PORTS)
  const server = createServer().listen(port, '127.0.0.1')
  try {
    await once(server, 'listening')
  } catch (error: any) {
    if (error.code === 'EADDRINUSE') return freePort()
    throw error
  }
  await once(server.close(), 'close')
  return port
}
