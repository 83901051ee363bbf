import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { nanoid } from 'nanoid'
import { conversationStore } from './conversations.ts'
import type { Database } from './database.ts'
import { deliveryStore } from './deliveries.ts'
import { JournalUnusable } from './errors.ts'
import { GroupCommit } from './group-commit.ts'
import { lostJournal, noteId, readNotedId } from './identity-note.ts'
import type { Journal } from './journal.ts'
import { FORMAT, MIGRATIONS } from './migrations.ts'
import { overview } from './overview.ts'
import { pruner } from './pruning.ts'
import type { Schema } from './schema.ts'
import { JOURNAL_FILE, openSqlite } from './sqlite/database.ts'
import { taskStore } from './tasks.ts'

export interface JournalLocation {
  readonly dataDirectory: string
  readonly dshHome: string
}

/** Locks, checks and migrates the journal. Whatever it refuses, it leaves as it found it. */
export async function openJournal({ dataDirectory, dshHome }: JournalLocation): Promise<Journal> {
  const notedId = await readNotedId(dshHome)
  if (notedId !== undefined && !existsSync(join(dataDirectory, JOURNAL_FILE))) throw lostJournal('missing')
  const database = await openSqlite(dataDirectory)
  try {
    const header = await readHeader(database)
    if (notedId !== undefined && notedId !== header?.id) throw lostJournal(header ? 'another' : 'missing')
    const id = await migrate(database, header)
    if (notedId === undefined) await noteId(dshHome, id)
    return journalOn(database)
  } catch (error) {
    await database.close()
    throw error
  }
}

export function journalOn(database: Database): Journal {
  const writer = new GroupCommit(database)
  return {
    conversations: conversationStore(database, writer),
    tasks: taskStore(database),
    deliveries: deliveryStore(database, writer),
    overview: overview(database),
    prune: pruner(database, writer),
    async close() {
      await writer.idle()
      await database.close()
    },
  }
}

async function readHeader(database: Database): Promise<Schema['journal'] | undefined> {
  if (!(await database.hasTable('journal'))) return undefined
  const [header] = await database.read(database.build.selectFrom('journal').selectAll().compile())
  return header
}

async function migrate(database: Database, { id, format } = { id: nanoid(), format: 0 }): Promise<string> {
  if (format > FORMAT) {
    throw new JournalUnusable(
      `the journal has format ${format}, from a newer dsh-a2a-node; this one reads up to format ${FORMAT}. Upgrade it`,
    )
  }
  if (format === FORMAT) return id
  const { build } = database
  const steps = [
    ...MIGRATIONS.slice(format).flatMap((migration) => migration(build)),
    build.deleteFrom('journal'),
    build.insertInto('journal').values({ id, format: FORMAT }),
  ]
  await database.commit(steps.map((step) => step.compile()))
  return id
}
