/** Has PostgreSQL remove deleted rows now, and not whenever autovacuum comes round. No commit waits for it. */
import { addAbortListener } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Database } from '../database.ts'
import { connect, hasTable, openPool, run } from './connections.ts'

const TABLES_WITH_TEXT = [
  'facts',
  'tasks',
  'conversations',
  'search_entries',
  'blob_chunks',
  'deliveries',
  'peer_conversations',
  'workspace_files',
  'inbox',
  'sessions',
  'session_batches',
]

/** The node's own statements end within this time. */
const READER_WAIT_MS = 5000
const READER_POLL_MS = 100

/** A vacuum keeps the rows that an older snapshot can still see. Autovacuum has no user, and holds nothing back. */
const OLDER_SNAPSHOTS = `
  select 1 from pg_stat_activity
  where datname = current_database() and pid <> pg_backend_pid() and usesysid is not null
    and age(backend_xmin) > age($1::xid)`

/** It can take longer than any statement timeout, so it has a connection of its own, which `signal` closes. */
export async function vacuum(url: string, signal: AbortSignal): Promise<void> {
  await using opened = new AsyncDisposableStack()
  const pool = opened.adopt(openPool(url, { timeoutMs: 0 }), (each) => each.end())
  const client = opened.adopt(await connect(pool), (each) => each.release(true))
  opened.use(addAbortListener(signal, () => client.connection.stream.destroy()))
  const read: Database['read'] = (statement) => run(client, statement)

  await waitForOlderSnapshots(read)
  const tables = []
  for (const table of TABLES_WITH_TEXT) if (await hasTable(read, table)) tables.push(table)
  // The planner's statistics hold sample values, which `analyze` replaces. `truncate` would lock each table.
  await read({ sql: `vacuum (analyze, index_cleanup on, truncate off) ${tables.join(', ')}`, parameters: [] })
}

async function waitForOlderSnapshots(read: Database['read']): Promise<void> {
  const [now] = await read<{ id: string }>({ sql: 'select pg_current_xact_id()::xid as id', parameters: [] })
  for (let waitedMs = 0; waitedMs < READER_WAIT_MS; waitedMs += READER_POLL_MS) {
    if ((await read({ sql: OLDER_SNAPSHOTS, parameters: [now!.id] })).length === 0) return
    await sleep(READER_POLL_MS)
  }
  throw new Error('another program is reading the journal, so its deleted rows cannot be removed')
}
