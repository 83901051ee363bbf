import type pg from 'pg'
import type { Notices } from '../database.ts'
import { connect, openPool, run } from './connections.ts'

const CHANNEL = 'dsh_a2a_node'

/** `LISTEN` and `NOTIFY` on one connection, so that a failed send also reveals a lost listener. */
export class PostgresNotices implements Notices {
  readonly #pool: pg.Pool
  readonly #listening = new WeakSet<pg.ClientBase>()

  constructor(url: string) {
    this.#pool = openPool(url)
  }

  async send(text: string): Promise<void> {
    await run(this.#pool, { sql: 'select pg_notify($1, $2)', parameters: [CHANNEL, text] })
  }

  async listen(hear: (text: string) => void): Promise<void> {
    const client = await connect(this.#pool)
    try {
      if (this.#listening.has(client)) return
      await run(client, { sql: `listen ${CHANNEL}`, parameters: [] })
      this.#listening.add(client.on('notification', ({ payload = '' }) => hear(payload)))
    } finally {
      client.release()
    }
  }

  close(): Promise<void> {
    return this.#pool.end()
  }
}
