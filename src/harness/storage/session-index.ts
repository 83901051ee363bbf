/**
 * The header of every stored session, and when it was last used. dsh opens each log to make its list, which takes
 * seconds once there are thousands. This index answers from memory, and is saved so that a start need not open them.
 *
 * The logs remain the truth. A scan compares their names with the index and reads those that it lacks, so the file
 * can be lost, deleted or out of date with no harm, and no backup needs it.
 */
import { appendFile, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { SessionHeader } from '@deepseek-ai/dsh-session'
import { isNodeSession } from '../../runtime/identity.ts'
import { unlessMissing } from '../../workspaces/missing.ts'
import { batched, replaceFile } from './files.ts'
import { LatestIds, LISTED_CONVERSATIONS, type SessionList } from './listed.ts'

/** Up to this many sessions a scan is quick, and every list waits for one. */
const QUICK_SCAN_SESSIONS = 2 * LISTED_CONVERSATIONS
/** Beyond that, a list starts a scan this often at most. Only another process's sessions wait for it. */
const SCAN_INTERVAL_MS = 60_000

export interface IndexEntry {
  readonly header: SessionHeader
  readonly usedAt: number
}

/** The logs that an index describes. */
export interface IndexedLogs {
  /** Where and how they are stored. An index of other logs is discarded. */
  readonly identity: string
  /** Finds the logs that `known` lacks or has elsewhere, and the ids in `known` whose log is gone. */
  scan(known: ReadonlyMap<string, IndexEntry>): Promise<{ found: IndexEntry[]; gone: Set<string> }>
}

export const indexFileOf = (dshHome: string) => join(dshHome, 'storages/a2a_node_sessions.jsonl')

export class SessionIndex implements SessionList {
  readonly #path: string
  readonly #logs: IndexedLogs
  readonly #liveIds: () => readonly string[]
  readonly #entries = new Map<string, IndexEntry>()
  /** These three are derived from the entries. */
  readonly #latest = new LatestIds()
  readonly #alwaysListed = new Set<string>()
  readonly #subagents = new Map<string, Set<string>>()
  readonly #unsaved: IndexEntry[] = []
  /** How many more lines may be appended before the file is written anew, without its outdated ones. */
  #linesLeft = 0
  /** Unset until a scan has succeeded. */
  #scannedAt: number | undefined
  readonly #loaded: Promise<void>
  readonly #save = batched(() => this.#write())
  readonly #scan = batched(() => this.#compareWithLogs())
  readonly #firstScan: Promise<unknown>

  constructor(path: string, logs: IndexedLogs, liveIds: () => readonly string[]) {
    this.#path = path
    this.#logs = logs
    this.#liveIds = liveIds
    this.#loaded = this.#load()
    this.#firstScan = this.#scan().catch(() => 'the next list scans again, and reports the damaged log')
  }

  /** Whether the index is complete, and has no such session. */
  lacks(sessionId: string): boolean {
    return this.#scannedAt !== undefined && !this.#entries.has(sessionId)
  }

  header(sessionId: string): SessionHeader | undefined {
    return this.#entries.get(sessionId)?.header
  }

  /** Records that a session's log has just been written or moved. */
  note(header: SessionHeader): void {
    const entry = { header, usedAt: Date.now() }
    this.#entries.set(header.id, entry)
    this.#place(header)
    this.#unsaved.push(entry)
    this.#saveSoon()
  }

  show(sessionId: string): void {
    const header = this.header(sessionId)
    if (header) this.note(header)
  }

  async headers(): Promise<SessionHeader[]> {
    await this.#firstScan
    const ids = new Set([...this.#alwaysListed, ...this.#latest, ...this.#liveIds()])
    for (const id of ids) for (const subagent of this.#subagents.get(id) ?? []) ids.add(subagent)
    return [...ids].flatMap((id) => this.header(id) ?? [])
  }

  /** Takes in what another process has done to the logs: a second dsh in this home, or a person's `rm`. */
  async refresh(): Promise<void> {
    await this.#firstScan
    if (this.#scannedAt === undefined || this.#entries.size <= QUICK_SCAN_SESSIONS) return this.#scan()
    if (Date.now() - this.#scannedAt < SCAN_INTERVAL_MS) return
    this.#scannedAt = Date.now()
    this.#scan().catch(() => 'the next start reports a damaged log')
  }

  /** Resolves once the file no longer names these sessions. */
  async forget(sessionIds: readonly string[]): Promise<void> {
    await this.#firstScan
    if (sessionIds.filter((id) => this.#entries.delete(id)).length > 0) this.#rearrange()
    await this.#save()
  }

  close(): Promise<void> {
    return this.#save()
  }

  async #load(): Promise<void> {
    const [identity, ...lines] = (await readFile(this.#path, 'utf8').catch(() => '')).split('\n')
    if (identity !== JSON.stringify(this.#logs.identity)) return
    for (const entry of [...lines.map(parseEntry), ...this.#unsaved])
      if (entry) this.#entries.set(entry.header.id, entry)
    // What follows the last line break is a line that a crash cut short, and nothing may be appended to it.
    if (lines.at(-1) === '') this.#linesLeft = this.#mostLines - lines.length
    this.#derive()
  }

  async #compareWithLogs(): Promise<void> {
    await this.#loaded
    const known = new Map(this.#entries)
    const { found, gone } = await this.#logs.scan(known)
    this.#scannedAt = Date.now()
    if (found.length + gone.size === 0) return
    // What this process has done to a session during the scan is newer than what the scan saw.
    const isUntouched = (id: string) => this.#entries.get(id) === known.get(id)
    const added = found.filter(({ header }) => isUntouched(header.id))
    for (const id of gone) if (isUntouched(id)) this.#entries.delete(id)
    for (const entry of added) this.#entries.set(entry.header.id, entry)
    this.#rearrange()
    this.#saveSoon()
  }

  #rearrange(): void {
    this.#derive()
    this.#linesLeft = -1
  }

  #derive(): void {
    for (const derived of [this.#latest, this.#alwaysListed, this.#subagents]) derived.clear()
    for (const { header } of [...this.#entries.values()].sort((a, b) => a.usedAt - b.usedAt))
      this.#place(header)
  }

  #place({ id, origin, parentSession }: SessionHeader): void {
    if (origin === 'subagent' && parentSession !== undefined)
      this.#subagents.set(parentSession, (this.#subagents.get(parentSession) ?? new Set<string>()).add(id))
    else if (isNodeSession(id)) this.#latest.add(id)
    else this.#alwaysListed.add(id)
  }

  get #mostLines(): number {
    return 2 * this.#entries.size + LISTED_CONVERSATIONS
  }

  #saveSoon(): void {
    this.#save().catch(() => 'the next save writes the whole file, and a scan finds what it lacks')
  }

  async #write(): Promise<void> {
    await this.#loaded
    const unsaved = this.#unsaved.splice(0)
    this.#linesLeft -= unsaved.length
    try {
      if (this.#linesLeft < 0) {
        this.#linesLeft = this.#mostLines - this.#entries.size
        await (
          await replaceFile(this.#path, linesOf([this.#logs.identity, ...this.#entries.values()]))
        ).close()
      } else if (unsaved.length > 0) await appendFile(this.#path, linesOf(unsaved), { mode: 0o600 })
    } catch (error) {
      this.#linesLeft = -1
      throw error
    }
  }
}

/** For a dsh that is not running. */
export async function removeFromIndexFile(path: string, sessionIds: readonly string[]): Promise<void> {
  const lines = (await readFile(path, 'utf8').catch(unlessMissing))?.split('\n') ?? []
  const erased = new Set<string | undefined>(sessionIds)
  const kept = lines.filter((line) => !erased.has(parseEntry(line)?.header.id))
  if (kept.length < lines.length) await (await replaceFile(path, kept.join('\n'))).close()
}

function linesOf(values: readonly unknown[]): string {
  return values.map((value) => `${JSON.stringify(value)}\n`).join('')
}

function parseEntry(line: string): IndexEntry | undefined {
  try {
    const entry = JSON.parse(line) as IndexEntry
    return typeof entry.header.id === 'string' && typeof entry.usedAt === 'number' ? entry : undefined
  } catch {
    // The scan reads the session of a damaged line again.
    return undefined
  }
}
