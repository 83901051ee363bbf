import { cleanUp } from './cleanup.ts'
import { launchPostgres } from './postgres-server.ts'

export { query, type PostgresServer } from './postgres-server.ts'

/** Ends with its test, or with its file if it was started in `beforeAll`. */
export async function startPostgres() {
  const server = await launchPostgres()
  cleanUp(() => server[Symbol.asyncDispose]())
  return server
}
