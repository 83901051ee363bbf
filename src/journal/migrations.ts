/** The journal's formats, in order. A released step never changes; a change is a new step. */
import { sql, type ColumnDefinitionBuilder, type Compilable, type Kysely } from 'kysely'
import type { Dialect } from './database.ts'
import type { Schema } from './schema.ts'

type Migration = (db: Kysely<Schema>, dialect: Dialect) => Compilable[]
type Tables = (db: Kysely<Schema>) => Compilable[]

const required = (column: ColumnDefinitionBuilder) => column.notNull()
const key = (column: ColumnDefinitionBuilder) => column.notNull().primaryKey()
const raw = (db: Kysely<Schema>, text: string): Compilable => ({ compile: () => sql.raw(text).compile(db) })

const createConversationTables: Tables = ({ schema }) => [
  schema
    .createTable('facts')
    .addColumn('subject', 'text', required)
    .addColumn('seq', 'bigint', required)
    .addColumn('type', 'text', required)
    .addColumn('format', 'integer', required)
    .addColumn('body', 'text', required)
    .addPrimaryKeyConstraint('facts_key', ['subject', 'seq']),
  schema
    .createTable('conversations')
    .addColumn('key', 'text', key)
    .addColumn('version', 'bigint', required)
    .addColumn('summary', 'text', required),
  schema
    .createTable('receipts')
    .addColumn('key', 'text', key)
    .addColumn('digest', 'text', required)
    .addColumn('task_id', 'text', required),
]

const createTaskTables: Tables = ({ schema }) => [
  schema
    .createTable('tasks')
    .addColumn('id', 'text', key)
    .addColumn('conversation', 'text', required)
    .addColumn('owner', 'text', required)
    .addColumn('context_id', 'text', required)
    .addColumn('alias', 'text')
    .addColumn('state', 'text', required)
    .addColumn('status_at', 'bigint', required)
    .addColumn('open', 'integer', required),
  schema.createIndex('tasks_by_owner').on('tasks').columns(['owner', 'status_at', 'id']),
  schema.createIndex('tasks_by_state').on('tasks').columns(['owner', 'state', 'status_at', 'id']),
  schema.createIndex('tasks_by_context').on('tasks').columns(['context_id', 'owner', 'status_at', 'id']),
  schema
    .createIndex('ended_tasks')
    .on('tasks')
    .columns(['state', 'status_at', 'id'])
    .where(sql.ref('open'), '=', 0),
  schema.createIndex('tasks_by_alias').on('tasks').columns(['alias', 'id']).where('alias', 'is not', null),
  schema.createIndex('open_tasks').on('tasks').columns(['conversation', 'id']).where(sql.ref('open'), '=', 1),
  schema
    .createTable('task_totals')
    .addColumn('owner', 'text', required)
    .addColumn('state', 'text', required)
    .addColumn('total', 'bigint', required)
    .addPrimaryKeyConstraint('task_totals_key', ['owner', 'state']),
]

const createDeliveryTable: Tables = ({ schema }) => [
  schema
    .createTable('deliveries')
    .addColumn('channel', 'text', required)
    .addColumn('task_id', 'text', required)
    .addColumn('id', 'text', required)
    .addColumn('target', 'text', required)
    .addColumn('sent_seq', 'bigint', required)
    .addColumn('done', 'integer', required)
    .addPrimaryKeyConstraint('deliveries_key', ['task_id', 'channel', 'id']),
  schema
    .createIndex('pending_deliveries')
    .on('deliveries')
    .columns(['channel', 'task_id'])
    .where(sql.ref('done'), '=', 0),
]

const createPeerTable: Tables = ({ schema }) => [
  schema
    .createTable('peer_conversations')
    .addColumn('session_id', 'text', required)
    .addColumn('peer', 'text', required)
    .addColumn('body', 'text', required)
    .addPrimaryKeyConstraint('peer_conversations_key', ['session_id', 'peer']),
]

const createClusterTables: Tables = ({ schema }) => [
  schema.createTable('replicas').addColumn('id', 'text', key).addColumn('expires_at', 'bigint', required),
  schema
    .createTable('leases')
    .addColumn('subject', 'text', key)
    .addColumn('holder', 'text', (column) => required(column).references('replicas.id').onDelete('cascade'))
    .addColumn('epoch', 'bigint', required),
  schema.createTable('inbox').addColumn('recipient', 'text', required).addColumn('body', 'text', required),
]

const createProbeTable: Tables = ({ schema }) => [
  schema.createTable('write_probe').addColumn('filler', 'text', required),
]

const createBlobTables: Tables = ({ schema }) => [
  schema
    .createTable('blobs')
    .addColumn('task_id', 'text', required)
    .addColumn('name', 'text', required)
    .addColumn('state', 'text', required)
    .addColumn('bytes', 'bigint', required)
    .addColumn('account', 'text')
    .addPrimaryKeyConstraint('blobs_key', ['task_id', 'name']),
  schema.createIndex('blobs_by_account').on('blobs').column('account').where('account', 'is not', null),
  schema.createIndex('unfinished_blobs').on('blobs').column('state').where('state', '!=', 'whole'),
  schema
    .createTable('blob_chunks')
    .addColumn('task_id', 'text', required)
    .addColumn('name', 'text', required)
    .addColumn('start', 'bigint', required)
    .addColumn('data', 'bytea', required)
    .addPrimaryKeyConstraint('blob_chunks_key', ['task_id', 'name', 'start']),
]

const createUsageTable: Tables = ({ schema }) => [
  schema
    .createTable('daily_usage')
    .addColumn('principal', 'text', required)
    .addColumn('day', 'integer', required)
    .addColumn('agent', 'text', required)
    .addColumn('tasks', 'bigint', required)
    .addColumn('input_tokens', 'bigint', required)
    .addColumn('cache_read_tokens', 'bigint', required)
    .addColumn('output_tokens', 'bigint', required)
    .addColumn('reasoning_tokens', 'bigint', required)
    .addPrimaryKeyConstraint('daily_usage_key', ['principal', 'day', 'agent']),
]

/** Nothing here reads the stored tasks, so the upgrade takes no longer for a large journal. */
const createSearchTables: Migration = (db, dialect) => [
  db.schema
    .createTable('search_entries')
    // In SQLite, only an `integer` key is the rowid by which FTS5 refers to a row.
    .addColumn('number', dialect === 'sqlite' ? 'integer' : 'bigint', key)
    .addColumn('task_id', 'text', (column) =>
      required(column).unique().references('tasks.id').onDelete('cascade'),
    )
    .addColumn('state', 'text', required)
    .addColumn('status_at', 'bigint', required)
    .addColumn('terms', 'text', required),
  ...TEXT_INDEX[dialect].map((statement) => raw(db, statement)),
  db.schema
    .createTable('unindexed_tasks')
    .addColumn('ended_at', 'bigint', required)
    .addColumn('task_id', 'text', required)
    .addPrimaryKeyConstraint('unindexed_tasks_key', ['ended_at', 'task_id'])
    // The commit that ends a task then writes one more page, and not two.
    .modifyEnd(sql.raw(dialect === 'sqlite' ? 'without rowid' : '')),
  db.schema
    .createTable('search_progress')
    .addColumn('oldest', 'bigint', key)
    .addColumn('newest', 'bigint', required)
    .addColumn('next_old_task', 'text'),
  db.insertInto('search_progress').values({
    oldest: 2 ** 30,
    newest: 2 ** 30,
    next_old_task: db.selectFrom('tasks').select('id').orderBy('id', 'desc').limit(1),
  }),
]

const TEXT_INDEX: Record<Dialect, string[]> = {
  sqlite: [
    `create virtual table search_index using fts5(
       terms, content = search_entries, content_rowid = number, tokenize = ascii, detail = none, columnsize = 0)`,
    // Without this, FTS5 would only mark a removed entry's terms as deleted.
    `insert into search_index (search_index, rank) values ('secure-delete', 1)`,
    `create trigger search_entry_added after insert on search_entries begin
       insert into search_index (rowid, terms) values (new.number, new.terms); end`,
    `create trigger search_entry_removed after delete on search_entries begin
       insert into search_index (search_index, rowid, terms) values ('delete', old.number, old.terms); end`,
  ],
  postgres: [
    // With `fastupdate`, a search would read the list of pending entries once for each block.
    `create index search_index on search_entries
       using gin (array_to_tsvector(string_to_array(terms, ' ') || ('_' || (number / 4096)::text)))
       with (fastupdate = off)`,
  ],
}

/**
 * PostgreSQL's planner keeps sample values of each column, and keeps them for good once the table is empty. No erasure
 * could remove those, so these columns are not sampled. Restating a column's type drops its samples and rewrites nothing.
 */
const stopSamplingContent: Tables = (db) =>
  [
    ['deliveries', 'target', 'text collate "C"'],
    ['peer_conversations', 'body', 'text collate "C"'],
    ['workspace_files', 'body', 'text collate "C"'],
    ['inbox', 'body', 'text collate "C"'],
    ['blob_chunks', 'data', 'bytea'],
    ['session_batches', 'events', 'text'],
  ].map(([table, column, type]) =>
    raw(db, `alter table if exists ${table} alter ${column} type ${type}, alter ${column} set statistics 0`),
  )

/** The step at index N takes a journal from format N to format N + 1. */
export const MIGRATIONS: readonly Migration[] = [
  (db) => [
    db.schema.createTable('journal').addColumn('id', 'text', key).addColumn('format', 'integer', required),
    ...createConversationTables(db),
    ...createTaskTables(db),
    ...createDeliveryTable(db),
    ...createPeerTable(db),
    ...createClusterTables(db),
  ],
  (db) => [
    // Format 2.
    ...createProbeTable(db),
    ...createBlobTables(db),
    ...createUsageTable(db),
    db.schema
      .createTable('workspace_files')
      .addColumn('session_id', 'text', key)
      .addColumn('body', 'text', required),
    db.schema.alterTable('conversations').addColumn('active_at', 'bigint'),
    db.schema.createTable('erasures').addColumn('conversation', 'text', key),
    db.schema.createTable('original').addColumn('id', 'integer', key),
  ],
  (db, dialect) => [
    // Format 3.
    ...createSearchTables(db, dialect),
    ...(dialect === 'postgres' ? stopSamplingContent(db) : []),
  ],
]

export const FORMAT = MIGRATIONS.length
