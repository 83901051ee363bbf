import { cleanUp } from './cleanup.ts'
import { launchPostgres } from './postgres-server.ts'

export { query, type PostgresServer } from './postgres-server.ts'

/** Starts a PostgreSQL server that ends with its test, or with its file if it was started in `beforeAll`. */
export async function startPostgres(...options: Parameters<typeof launchPostgres>) {
  const server = await launchPostgres(...options)
  cleanUp(() => server[Symbol.asyncDispose]())
  return server
}
