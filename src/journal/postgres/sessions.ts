/** dsh's session logs, in the journal's database so that one lease guards both. Their events are opaque here. */
import { fencer, type Lease } from '../cluster.ts'
import type { Database, Statement } from '../database.ts'
import { build } from './database.ts'

export interface SessionHead {
  /** JSON. */
  readonly header: string
  /** How many events the session has. */
  readonly length: number
  /** The key of the conversation whose lease every write must show. A person's own session has none. */
  readonly conversation: string | null
}

export interface SessionBatch {
  readonly id: string
  readonly header: object
  /** The stored session must be exactly this long. */
  readonly after: number
  readonly events: readonly object[]
}

export type SessionStore = ReturnType<typeof sessionStore>

const statement = <Row>(sql: string, ...parameters: unknown[]): Statement<Row> => ({ sql, parameters })
const guard = (sql: string, ...parameters: unknown[]): Statement => ({ sql, parameters, isGuard: true })

const CREATE_TABLES = [
  // `if not exists` does not see a table that another replica is still creating.
  "select pg_advisory_xact_lock(hashtext('dsh-a2a-node sessions'))",
  `create table if not exists sessions (
     id text primary key, header text not null, length bigint not null, conversation text)`,
  `create table if not exists session_batches (
     session text not null, first_seq bigint not null, events text not null, primary key (session, first_seq))`,
  // `create index if not exists` would wait for every replica's writes, even where the index exists.
  // `migrations.ts` says why the planner must keep no samples of the events.
  `do $$ begin if to_regclass('sessions_by_conversation') is null then
     create index sessions_by_conversation on sessions (conversation);
     alter table session_batches alter events set statistics 0; end if; end $$`,
].map((sql) => statement(sql))

const HEADS = 'select header, length, conversation from sessions'

/** The node's own ids sort by the time at which they were made, so the primary key finds the newest. */
const LISTED_HEADS = `
  ${HEADS} where conversation is null
  union all
  ${HEADS} where conversation = any (array(
    (select conversation from sessions where id < 'a2b' and id like 'a2a-%' order by id desc limit $1)
    union select conversation from sessions where id = any ($2)))`

const MISSING =
  'select id from unnest($1::text[]) id where not exists (select from sessions s where s.id = id.id)'

const MOVE = `
  with recursive family (id) as (
    select $1::text
    union select child.id from sessions child join family on child.header::jsonb ->> 'parentSession' = family.id
    where child.conversation = $3)
  update sessions set header = jsonb_set(header::jsonb, '{cwd}', to_jsonb($2::text))::text
  where id in (select id from family)`

export function sessionStore({ read, commit }: Pick<Database, 'read' | 'commit'>) {
  const fence = fencer({ build })
  const head = async (id: string) => (await read(statement<SessionHead>(`${HEADS} where id = $1`, id)))[0]
  async function write(id: string, writes: Statement[], lease: Lease | undefined): Promise<void> {
    const refused = await commit([...fence(lease), ...writes])
    if (refused !== undefined) throw new Error(`session "${id}" is in the hands of another replica`)
  }
  return {
    createTables: () => commit(CREATE_TABLES),
    head,
    /** People's own sessions, and those of some conversations: the newest `count`, and the ones with these sessions. */
    heads: (count: number, ids: readonly string[]) => read(statement<SessionHead>(LISTED_HEADS, count, ids)),
    /** Those of these sessions that are not stored. */
    missing: async (ids: readonly string[]) =>
      (await read(statement<{ id: string }>(MISSING, ids))).map(({ id }) => id),

    /** The events as they were at `head`. Rejects if any is missing. */
    async events<Event>(id: string, { length }: SessionHead): Promise<Event[]> {
      const sql =
        'select events from session_batches where session = $1 and first_seq < $2 order by first_seq'
      const batches = await read(statement<{ events: string }>(sql, id, length))
      const events = batches.flatMap((batch) => JSON.parse(batch.events) as Event[])
      if (events.length !== length)
        throw new Error(`session "${id}" has ${events.length} of its ${length} events`)
      return events
    },

    append: (batch: SessionBatch, lease?: Lease) =>
      write(batch.id, batchWrites(batch, lease?.subject), lease),

    /** Changes the directory in the headers of a session and of all that descend from it. */
    move: (id: string, cwd: string, lease: Lease) =>
      write(id, [statement(MOVE, id, cwd, lease.subject)], lease),
  }
}

export function batchWrites({ id, header, after, events }: SessionBatch, conversation: string | null = null) {
  const row = [id, after + events.length, conversation]
  const advance =
    after === 0
      ? guard(
          'insert into sessions (id, length, conversation, header) values ($1, $2, $3, $4) on conflict do nothing',
          ...row,
          JSON.stringify(header),
        )
      : guard(
          `update sessions set length = $2, conversation = $3
           where id = $1 and length = $4 and (conversation is null or $3::text is not null)`,
          ...row,
          after,
        )
  return [
    advance,
    statement('insert into session_batches values ($1, $2, $3)', id, after, JSON.stringify(events)),
  ]
}

/** Takes a lock on the session that lasts as long as the connection, unless another connection has it. */
export function lockSession(id: string) {
  return statement<{ isOurs: boolean }>(
    'select pg_try_advisory_lock(hashtextextended($1, 0)) as "isOurs"',
    id,
  )
}
