/** The journal's id, noted outside the data directory so that a lost journal cannot pass for a first start. */
import { existsSync } from 'node:fs'
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { JournalUnusable } from './errors.ts'

const NOTE_FILE = 'a2a-node.journal-id'

export async function readNotedId(dshHome: string): Promise<string | undefined> {
  const path = join(dshHome, NOTE_FILE)
  return existsSync(path) ? (await readFile(path, 'utf8')).trim() : undefined
}

export async function noteId(dshHome: string, id: string): Promise<void> {
  const path = join(dshHome, NOTE_FILE)
  await mkdir(dshHome, { recursive: true })
  await writeFile(`${path}.new`, `${id}\n`, { flush: true })
  await rename(`${path}.new`, path)
}

export function lostJournal(found: 'missing' | 'another'): JournalUnusable {
  const problem = found === 'missing' ? 'is missing' : 'has been replaced by another'
  return new JournalUnusable(
    `the journal that this node used before ${problem}. Restore the data directory or the database from a backup, or confirm ` +
      `a fresh start, which forgets the earlier conversations, by deleting ${NOTE_FILE} in dsh's home`,
  )
}
