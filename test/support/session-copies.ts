/** Fills a home with copies of one real session, laid out as a dsh without the plugin's storage row leaves them. */
import { globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { constants, zstdCompressSync, zstdDecompressSync } from 'node:zlib'

/** Patch entries that turn the row `a2a-node-storage` off, so that dsh stores and lists as it does by itself. */
export const STOCK_STORAGE = [
  { id: 'a2a-node-storage', disabled: true },
  { id: 'workspace', inject: [] },
  { id: 'session-projection-cache', inject: [] },
]

export const cacheFileOf = (home: string) => join(home, 'storages/session_projcache.json')
const workspaceFileOf = (home: string) => join(home, 'storages/workspace.json')
const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'))

export type Template = ReturnType<typeof templateOf>

/** A session of a stopped dsh that ran with `STOCK_STORAGE`, with all that dsh keeps beside it. */
export function templateOf(home: string, sessionId = 'a2a-*') {
  const log = readFileSync(globSync(join(home, `sessions/*/${sessionId}/session.jsonl.zstd`))[0]!)
  // The first frame is the header, and the only one that a copy must change.
  const magicNumber = log.subarray(0, 4)
  const secondFrame = log.indexOf(magicNumber, 1)
  const header = JSON.parse(zstdDecompressSync(log.subarray(0, secondFrame)).toString())
  const cache = readJson(cacheFileOf(home))
  return {
    header,
    events: log.subarray(secondFrame),
    record: cache.tables.sessions[header.id],
    cache,
    workspaces: readJson(workspaceFileOf(home)),
  }
}

export class SessionCopies {
  readonly #home: string
  readonly #template: Template
  readonly #cwd: string
  readonly #records: Record<string, object> = {}

  /** `cwd` is the directory of the workspace that will group them. */
  constructor(home: string, template: Template, cwd: string = template.header.cwd) {
    this.#home = home
    this.#template = template
    this.#cwd = cwd
  }

  /** The title is changed in the cache alone, so a test can tell a kept title from one that was read again. */
  add(id: string, { title, ...changes }: { title?: string; [field: string]: unknown } = {}) {
    const { events, record } = this.#template
    const header = { ...this.#template.header, id, cwd: this.#cwd, createdAt: Date.now(), ...changes }
    const directory = join(this.#home, 'sessions', `-${header.cwd.replaceAll('/', '-')}--`, id)
    const params = { [constants.ZSTD_c_checksumFlag]: 1 }
    mkdirSync(directory, { recursive: true })
    writeFileSync(
      join(directory, 'session.jsonl.zstd'),
      Buffer.concat([zstdCompressSync(`${JSON.stringify(header)}\n`, { params }), events]),
    )
    const rows = title ? { ...record.rows, title: { ...record.rows.title, val: title } } : record.rows
    this.#records[id] = { identity: { createdAt: header.createdAt, cwd: header.cwd }, rows }
  }

  /** Writes dsh's cache and its workspaces, with the copies added to what the template's home had. */
  finish() {
    const { cache, workspaces } = structuredClone(this.#template)
    Object.assign(cache.tables.sessions, this.#records)
    const [workspace] = Object.values<any>(workspaces.tables.workspaces)
    workspace.path = this.#cwd
    workspace.sessionIds = [...Object.keys(this.#records).toReversed(), ...workspace.sessionIds]
    mkdirSync(join(this.#home, 'storages'), { recursive: true })
    writeFileSync(cacheFileOf(this.#home), JSON.stringify(cache, null, 2))
    writeFileSync(workspaceFileOf(this.#home), JSON.stringify(workspaces, null, 2))
  }
}
