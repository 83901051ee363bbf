/** The journal's id, noted outside the data directory so that a lost journal cannot pass for a first start. */
import { existsSync } from 'node:fs'
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { nanoid } from 'nanoid'
import { JournalUnusable } from './errors.ts'
import type { Schema } from './schema.ts'

const NOTE_FILE = 'a2a-node.journal-id'
/** The format has a file of its own, so that copying back a backup of format 1, which has only the id, leaves it in place. */
const FORMAT_FILE = 'a2a-node.journal-format'

type Header = Schema['journal']

export function readNotedId(dshHome: string): Promise<string | undefined> {
  return read(join(dshHome, NOTE_FILE))
}

/** The format that the journal with this id had when this home last opened it, or 0. */
export async function readNotedFormat(dshHome: string, id: string): Promise<number> {
  const [notedId, format] = (await read(join(dshHome, FORMAT_FILE)))?.split(' ') ?? []
  return notedId === id ? Number(format) : 0
}

export function noteId(dshHome: string, id: string): Promise<void> {
  return write(join(dshHome, NOTE_FILE), id)
}

export async function noteJournal(dshHome: string, { id, format }: Header): Promise<void> {
  await noteId(dshHome, id)
  await write(join(dshHome, FORMAT_FILE), `${id} ${format}`)
}

async function read(path: string): Promise<string | undefined> {
  return existsSync(path) ? (await readFile(path, 'utf8')).trim() : undefined
}

async function write(path: string, line: string): Promise<void> {
  if ((await read(path)) === line) return
  const draft = `${path}.${nanoid()}`
  await mkdir(dirname(path), { recursive: true })
  await writeFile(draft, `${line}\n`, { flush: true })
  await rename(draft, path)
}

export function lostJournal(found: 'missing' | 'another'): JournalUnusable {
  const problem = found === 'missing' ? 'is missing' : 'has been replaced by another'
  return new JournalUnusable(
    `the journal that this node used before ${problem}. Restore the data directory or the database from a backup, or confirm ` +
      `a fresh start, which forgets the earlier conversations, by deleting ${NOTE_FILE} in dsh's home`,
  )
}
