/** Keeps output that is too long for the model in files that the agent can read, and only for a while. */
import { randomBytes } from 'node:crypto'
import { lstat, open, readdir, unlink, writeFile, type FileHandle } from 'node:fs/promises'
import { join } from 'node:path'
import { HeldDirectory } from './inside.ts'
import { sessionTag } from './names.ts'
import { safeName } from './paths.ts'

export const SPILL_DIRECTORY = '.a2a-spill'

const MAX_FILE_BYTES = 8 * 1024 * 1024
/** Before a new file is made, the oldest are removed until the rest are within these two limits. */
const MAX_KEPT_BYTES = 8 * 1024 * 1024
const MAX_KEPT_FILES = 50
/** A file of this age was left by a process that crashed. */
const ABANDONED_AFTER_MS = 86_400_000
const IGNORE_FILE = '.gitignore'

export class SpillFile implements AsyncDisposable {
  readonly path: string
  readonly #handle: FileHandle
  #bytes = 0

  constructor(path: string, handle: FileHandle) {
    this.path = path
    this.#handle = handle
  }

  get bytes(): number {
    return this.#bytes
  }

  /** Once the file is full, further text is dropped. */
  get isFull(): boolean {
    return this.#bytes >= MAX_FILE_BYTES
  }

  async append(text: string): Promise<void> {
    if (this.isFull) return
    // Only whole characters are written, or the agent's `read` would refuse the file.
    const bytes = Buffer.allocUnsafe(Math.min(Buffer.byteLength(text), MAX_FILE_BYTES - this.#bytes))
    this.#bytes += bytes.length
    await this.#handle.appendFile(bytes.subarray(0, bytes.write(text)))
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#handle.close()
  }
}

/** One agent's files. Other agents may keep theirs in the same directory. */
export class Spill {
  readonly #root: string
  readonly #tag: string
  /** By name, oldest first. */
  readonly #files = new Map<string, SpillFile>()

  constructor(root: string, sessionId: string) {
    this.#root = root
    this.#tag = sessionTag(sessionId)
  }

  async create(label: string): Promise<SpillFile> {
    await using directory = await HeldDirectory.inside(this.#root, SPILL_DIRECTORY, { create: true })
    if (this.#files.size === 0) await prepare(directory)
    while (this.#isOverBudget()) await this.#remove(directory, this.#files.keys().next().value!)
    const name = `${this.#tag}${randomBytes(6).toString('hex')}-${safeName(label)}`
    const handle = await open(directory.entry(name), 'wx', 0o600)
    const file = new SpillFile(join(this.#root, SPILL_DIRECTORY, name), handle)
    this.#files.set(name, file)
    return file
  }

  async clear(): Promise<void> {
    if (this.#files.size === 0) return
    // The agent may have removed the directory.
    await using directory = await HeldDirectory.inside(this.#root, SPILL_DIRECTORY).catch(() => undefined)
    if (directory) await Promise.all([...this.#files.keys()].map((name) => this.#remove(directory, name)))
  }

  #isOverBudget(): boolean {
    const bytes = this.#files.values().reduce((sum, file) => sum + file.bytes, 0)
    return bytes > MAX_KEPT_BYTES || this.#files.size > MAX_KEPT_FILES
  }

  #remove(directory: HeldDirectory, name: string): Promise<void> {
    this.#files.delete(name)
    return remove(directory.entry(name))
  }
}

/** Hides the directory from git, and removes what crashes have left in it. */
async function prepare(directory: HeldDirectory): Promise<void> {
  const names = await readdir(directory.entry('.'))
  // Another agent may be writing the same file.
  await writeFile(directory.entry(IGNORE_FILE), '*\n', { flag: 'wx' }).catch(() => {})
  for (const path of names.filter((name) => name !== IGNORE_FILE).map((name) => directory.entry(name))) {
    const entry = await lstat(path).catch(() => undefined)
    if (entry && Date.now() - entry.mtimeMs > ABANDONED_AFTER_MS) await remove(path)
  }
}

/** The agent may have removed the file, or put a directory in its place. */
function remove(path: string): Promise<void> {
  return unlink(path).catch(() => {})
}
