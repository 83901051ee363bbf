import { cleanUp } from './cleanup.ts'
import { launchPostgres } from './postgres-server.ts'

export { query, type PostgresServer } from './postgres-server.ts'

/** Ends with its test, or with its file if it was started in `beforeAll`. */
export async function startPostgres(...options: Parameters<typeof launchPostgres>) {
  const server = await launchPostgres(...options)
  cleanUp(() => server[Symbol.asyncDispose]())
  return server
}
