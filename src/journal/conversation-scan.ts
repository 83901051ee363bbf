/**
 * Searches that read every conversation's snapshot, for the operator. They find a conversation whose tasks are no
 * longer stored, and need no index that each task would pay for. Other work goes on between their pages.
 */
import { setImmediate } from 'node:timers/promises'
import { sql } from 'kysely'
import { ConversationKey } from '../../machines/ids.ts'
import { ownerMatches } from './caller-match.ts'
import { decodeSnapshot, type StoredSnapshot } from './codec/snapshot.ts'
import { prepare, type Database } from './database.ts'
import { UnreadableRecord } from './errors.ts'
import type { GroupCommit } from './group-commit.ts'
import type { Schema } from './schema.ts'

const PAGE_SIZE = 1000

type Row = Schema['conversations']

export type FoundConversation = StoredSnapshot & Pick<Row, 'key' | 'version'>

export interface ConversationScan {
  withContextId(contextId: string): Promise<FoundConversation[]>
  /** The conversations that a caller began, under any tenant and agent. The caller is named as in `CallerFilter`. */
  ofCaller(caller: string): Promise<FoundConversation[]>
  /** Yields pages of the conversations that have no open task and no fact since `time`. Unreadable ones are left out. */
  idleSince(time: number, now: number): AsyncGenerator<FoundConversation[]>
}

export function conversationScan(database: Database, writer: GroupCommit): ConversationScan {
  const query = queries(database)

  async function* pages(): AsyncGenerator<Row[]> {
    for (
      let after: ConversationKey | undefined = ConversationKey('');
      after !== undefined;
      await setImmediate()
    ) {
      const rows: Row[] = await database.read(query.page({ after }))
      yield rows
      after = rows[PAGE_SIZE - 1]?.key
    }
  }

  /** Only the snapshots whose text has the field are decoded, so damage to another is no obstacle. */
  async function withField(
    name: 'owner' | 'contextId',
    values: readonly string[],
  ): Promise<FoundConversation[]> {
    const texts = values.map((value) => `"${name}":${JSON.stringify(value)}`)
    const found: FoundConversation[] = []
    for await (const rows of pages()) {
      found.push(...rows.filter(({ summary }) => texts.some((text) => summary.includes(text))).map(decode))
    }
    return found
  }

  /** Fills in `active_at`, which format 1 lacked, from the conversation's latest task. Without one, it counts as active now. */
  async function fillInActiveAt(
    { key, owner = '', contextId = '' }: FoundConversation,
    now: number,
  ): Promise<number> {
    const [latest] = await database.read(query.latestTask({ owner, contextId }))
    const at = latest?.status_at ?? now
    await writer.write([query.date({ key, at })])
    return at
  }

  async function ifIdle(row: Row, time: number, now: number): Promise<FoundConversation[]> {
    try {
      if ((row.active_at ?? (await fillInActiveAt(decode(row), now))) >= time) return []
      return (await database.read(query.openTask(row))).length > 0 ? [] : [decode(row)]
    } catch (error) {
      if (error instanceof UnreadableRecord) return []
      throw error
    }
  }

  return {
    withContextId: (contextId) => withField('contextId', [contextId]),
    async ofCaller(caller) {
      const owners = await database.read(query.owners(caller))
      return withField(
        'owner',
        owners.map(({ owner }) => owner),
      )
    },
    async *idleSince(time, now) {
      for await (const rows of pages())
        yield (await Promise.all(rows.map((row) => ifIdle(row, time, now)))).flat()
    },
  }
}

function decode(row: Row): FoundConversation {
  return { ...decodeSnapshot(row), key: row.key, version: row.version }
}

function queries({ build }: Database) {
  // A literal, so that the database sees that the partial index applies.
  const openTasks = build.selectFrom('tasks').where('open', '=', sql.lit(1))
  return {
    page: prepare(({ after }: { after: ConversationKey }) =>
      build.selectFrom('conversations').selectAll().where('key', '>', after).orderBy('key').limit(PAGE_SIZE),
    ),
    // The totals keep a row for each owner whose task has ever ended, even once that task is removed.
    owners: (caller: string) =>
      build
        .selectFrom('task_totals')
        .select('owner')
        .where(ownerMatches({ caller }))
        .union(openTasks.select('owner').where(ownerMatches({ caller })))
        .compile(),
    openTask: prepare(({ key }: Pick<Row, 'key'>) =>
      openTasks.select('id').where('conversation', '=', key).limit(1),
    ),
    latestTask: prepare(({ owner, contextId }: { owner: string; contextId: string }) =>
      build
        .selectFrom('tasks')
        .select('status_at')
        .where((where) => where.and({ context_id: contextId, owner }))
        .orderBy('status_at', 'desc')
        .limit(1),
    ),
    date: prepare(({ key, at }: Pick<Row, 'key'> & { at: number }) =>
      build
        .updateTable('conversations')
        .set({ active_at: at })
        .where('key', '=', key)
        .where('active_at', 'is', null),
    ),
  }
}
