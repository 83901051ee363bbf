/**
 * dsh's cache of what the sidebar shows of each session, `session_projcache.json`. dsh rewrites that whole file
 * at the end of every turn. This class writes only the record that changed, and keeps the file in dsh's own
 * format, so that dsh finds every title there if the plugin is removed.
 *
 * The file has a run of spaces before its closing braces. A changed record is written over the next of them, and
 * where JSON has a key twice, the last one counts. When the spaces run out, the file is written anew.
 */
import { readFile, rm, stat, type FileHandle } from 'node:fs/promises'
import { z } from 'zod'
import { isNodeSession } from '../../runtime/identity.ts'
import { unlessMissing } from '../../workspaces/missing.ts'
import { batched, replaceFile } from './files.ts'

export const CACHE_UNIT = { name: 'session_projcache', version: 3 } as const

const OPENING = `{"unit": ${JSON.stringify(CACHE_UNIT)}, "global": null, "tables": {"sessions": {\n`
const CLOSING = '\n}}}\n'

/**
 * No record is written across two pages of the file. Each page is then valid JSON content by itself, so the file
 * stays readable whichever pages a crash lets through, and no write needs an fsync.
 */
const PAGE_BYTES = 4096
const LEAST_ROOM_BYTES = 16 * PAGE_BYTES

/** What dsh's lists show. dsh works the rest out from the session's log when somebody opens it. */
const LISTED_ROWS = ['title', 'sessionListMetadata', 'subagent']

const recordSchema = z.looseObject({ rows: z.record(z.string(), z.looseObject({ seq: z.number() })) })
const fileSchema = z.object({
  unit: z.object({ version: z.literal(CACHE_UNIT.version) }),
  tables: z.object({ sessions: z.record(z.string(), z.unknown()).default({}) }),
})

export type CacheRecord = z.infer<typeof recordSchema>

/** The file as this process last wrote it, and the part of it that still holds spaces. */
interface Written {
  readonly file: FileHandle
  readonly inode: bigint
  readonly roomEnd: number
  roomStart: number
}

export class CacheFile {
  readonly #path: string
  /** As JSON, which takes a fraction of the memory of the parsed record. */
  readonly #records: Map<string, string>
  /** The sessions whose record was put or deleted since the last write. */
  #changed = new Set<string>()
  #written: Written | undefined
  readonly #save = batched(() => this.#write())

  /** Rejects if the file is of another version of dsh. */
  static async open(path: string): Promise<CacheFile> {
    return new CacheFile(path, await readRecords(path))
  }

  private constructor(path: string, records: Map<string, string>) {
    this.#path = path
    this.#records = records
  }

  keys(): Iterable<string> {
    return this.#records.keys()
  }

  get(sessionId: string): CacheRecord | undefined {
    return parseRecord(this.#records.get(sessionId))
  }

  async put(sessionId: string, record: CacheRecord): Promise<void> {
    let json = isNodeSession(sessionId) ? undefined : JSON.stringify(record)
    if (json === undefined || Buffer.byteLength(lineOf(sessionId, json)) > PAGE_BYTES)
      json = listedPart(record)
    if (json === this.#records.get(sessionId)) return
    this.#records.set(sessionId, json)
    this.#changed.add(sessionId)
    await this.#save()
  }

  /** Resolves once the file has no version of the record. Deletions that are begun together share one rewrite. */
  async delete(sessionId: string): Promise<void> {
    if (this.#records.delete(sessionId)) this.#changed.add(sessionId)
    await this.#save()
  }

  async close(): Promise<void> {
    await this.#save().finally(() => this.#written?.file.close())
  }

  async #write(): Promise<void> {
    const changed = this.#changed
    if (changed.size === 0) return
    this.#changed = new Set()
    try {
      const written = await this.#ownFile()
      if (!written) await this.#mergeFromDisk(changed)
      if (!written || !(await this.#fill(written, changed))) await this.#rewrite()
    } catch (error) {
      this.#changed = this.#changed.union(changed)
      throw error
    }
  }

  /** Another dsh may share the home. It replaces the file when it writes, and so does this class the first time. */
  async #ownFile(): Promise<Written | undefined> {
    const onDisk = await stat(this.#path, { bigint: true }).catch(unlessMissing)
    return onDisk?.ino === this.#written?.inode ? this.#written : undefined
  }

  async #mergeFromDisk(changed: ReadonlySet<string>): Promise<void> {
    // A file that cannot be read is about to be replaced by a good one.
    for (const [id, json] of await readRecords(this.#path).catch(() => [])) {
      const ours = this.#records.get(id)
      if (json === ours || changed.has(id) || this.#changed.has(id)) continue
      if (lastSeqOf(json) > lastSeqOf(ours)) this.#records.set(id, json)
    }
  }

  /** Writes the records over spaces. Resolves to false if that cannot be done, as for a deletion. */
  async #fill(written: Written, changed: ReadonlySet<string>): Promise<boolean> {
    let text = ''
    let end = written.roomStart
    for (const id of changed) {
      const json = this.#records.get(id)
      if (json === undefined) return false
      const line = lineOf(id, json)
      const bytes = Buffer.byteLength(line)
      if (bytes > PAGE_BYTES) return false
      const leftInPage = PAGE_BYTES - (end % PAGE_BYTES)
      const skipped = bytes > leftInPage ? leftInPage : 0
      text += ' '.repeat(skipped) + line
      end += skipped + bytes
    }
    if (end > written.roomEnd) return false
    const start = written.roomStart
    // After a write that fails or falls short, the room must not be used again.
    written.roomStart = written.roomEnd
    const { bytesWritten } = await written.file.write(text, start)
    if (start + bytesWritten < end) return false
    written.roomStart = end
    return true
  }

  /** The room is in proportion to the records, so a rewrite's cost for each write is the same at any size. */
  async #rewrite(): Promise<void> {
    const lines = Array.from(this.#records, ([id, json]) => lineOf(id, json))
    const content = OPENING + lines.join('').slice(','.length)
    const roomStart = Buffer.byteLength(content)
    // A line begins with a comma, so it cannot be the first.
    const room = lines.length === 0 ? 0 : Math.max(LEAST_ROOM_BYTES, Math.ceil(roomStart / 2))
    const file = await replaceFile(this.#path, content + ' '.repeat(room) + CLOSING)
    const before = this.#written
    const { ino: inode } = await file.stat({ bigint: true })
    this.#written = { file, inode, roomStart, roomEnd: roomStart + room }
    await before?.file.close()
  }
}

async function readRecords(path: string): Promise<Map<string, string>> {
  const text = await readFile(path, 'utf8').catch(unlessMissing)
  const cache = text === undefined ? undefined : await parseOrRemove(path, text)
  const sessions = cache === undefined ? {} : fileSchema.parse(cache).tables.sessions
  return new Map(
    Object.entries(sessions).map(([id, record]) => [
      id,
      isNodeSession(id) ? listedPart(record as CacheRecord) : JSON.stringify(record),
    ]),
  )
}

/** Some disks tear a page in a power cut. dsh would not start on such a cache, though the sessions hold every title. */
export async function parseOrRemove(path: string, text: string): Promise<unknown> {
  try {
    return JSON.parse(text)
  } catch {
    await rm(path, { force: true })
    return undefined
  }
}

function lineOf(sessionId: string, json: string): string {
  return `,${JSON.stringify(sessionId)}: ${json}\n`
}

function listedPart({ rows, ...rest }: CacheRecord): string {
  return JSON.stringify({ ...rest, rows: Object.fromEntries(LISTED_ROWS.map((key) => [key, rows[key]])) })
}

function parseRecord(json: string | undefined): CacheRecord | undefined {
  return json === undefined ? undefined : recordSchema.safeParse(JSON.parse(json)).data
}

/** How far into its session a record reaches. */
function lastSeqOf(json: string | undefined): number {
  return Math.max(...Object.values(parseRecord(json)?.rows ?? {}).map(({ seq }) => seq))
}
