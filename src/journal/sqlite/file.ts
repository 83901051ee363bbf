/** Copies and checks the journal's file as a whole. Reading it is safe beside a running node. */
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { ORIGINAL_TABLE } from '../restored.ts'
import { JOURNAL_FILE } from './database.ts'

const open = (directory: string) =>
  new DatabaseSync(join(directory, JOURNAL_FILE), { readOnly: true, timeout: 5000 })

/** Copies the journal as it is at one instant, however much is written meanwhile. */
export function copyJournal(fromDirectory: string, toDirectory: string): void {
  using journal = open(fromDirectory)
  journal.prepare('vacuum into ?').run(join(toDirectory, JOURNAL_FILE))
}

/** Marks a copy in the current format, which nothing has open, as a backup. */
export function markBackup(directory: string): void {
  using copy = new DatabaseSync(join(directory, JOURNAL_FILE))
  copy.exec(`delete from ${ORIGINAL_TABLE}`)
}

/** The first damage that SQLite finds. It reads every page. */
export function findDamage(directory: string): string | undefined {
  try {
    using journal = open(directory)
    const verdict = String(journal.prepare('pragma quick_check(1)').get()?.quick_check)
    return verdict === 'ok' ? undefined : verdict
  } catch (error) {
    return (error as Error).message
  }
}

/** The journal's tables in the order of their creation, without those in which FTS5 keeps its index. */
export function ordinaryTables(journal: DatabaseSync): string[] {
  const ordinary = "select name from pragma_table_list where type = 'table'"
  const tables = journal.prepare(`select name from sqlite_schema where name in (${ordinary}) order by rowid`)
  return tables.all().map(({ name }) => String(name))
}
