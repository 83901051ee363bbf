import { once } from 'node:events'
import { createServer, type AddressInfo } from 'node:net'
import { cleanUp } from './cleanup.ts'

/** A port that is taken until the test ends. */
export async function busyPort() {
  const server = createServer()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  cleanUp(() => server.close())
  return (server.address() as AddressInfo).port
}
