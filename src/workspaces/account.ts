/**
 * The disk usage of all of one caller's directories, across tenants and conversations. Each directory's size is
 * saved in a small file, so that a restart need not measure them all. Sizes are measured again before a write
 * is refused.
 */
import { hash } from 'node:crypto'
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { join, relative } from 'node:path'
import pLimit from 'p-limit'
import { diskUsage } from './disk-usage.ts'
import { unlessMissing } from './missing.ts'

/** Recounting takes at most one part in this many of the time, however often a caller at its limit asks for it. */
const RECOUNT_PACE = 10

export class Account {
  readonly #root: string
  readonly #ledger: string
  readonly #bytes = new Map<string, number>()
  readonly #saves = pLimit(1)
  #total = 0
  #recounting: Promise<void> | undefined
  #nextRecountAt = 0

  static async load(root: string, principal: string): Promise<Account> {
    const account = new Account(root, join(root, '.usage', nameFor(principal)))
    for (const name of (await readdir(account.#ledger).catch(unlessMissing)) ?? []) {
      const entry = await readFile(join(account.#ledger, name), 'utf8').catch(unlessMissing)
      // A file that a crash left half written is skipped, and rewritten when its directory is next used.
      const [, bytes, path] = /^(\d+) (.+)\n$/u.exec(entry ?? '') ?? []
      if (path) account.#remember(join(root, path), Number(bytes))
    }
    return account
  }

  private constructor(root: string, ledger: string) {
    this.#root = root
    this.#ledger = ledger
  }

  get total(): number {
    return this.#total
  }

  has(directory: string): boolean {
    return this.#bytes.has(directory)
  }

  add(directory: string, bytes: number): void {
    this.#set(directory, (this.#bytes.get(directory) ?? 0) + bytes)
  }

  async measure(directories: readonly string[]): Promise<void> {
    const usage = await diskUsage(directories)
    // An unreadable directory counts as over any limit. Its size stays finite so that it can be subtracted again.
    directories.forEach((directory, index) => this.#set(directory, Math.min(usage[index] ?? 0, 2 ** 48)))
  }

  /** Measures every directory again, to notice space that an agent or the operator has freed. */
  recount(): Promise<void> {
    if (performance.now() < this.#nextRecountAt) return Promise.resolve()
    const startedAt = performance.now()
    return (this.#recounting ??= this.measure([...this.#bytes.keys()]).finally(() => {
      this.#recounting = undefined
      this.#nextRecountAt = startedAt + RECOUNT_PACE * (performance.now() - startedAt)
    }))
  }

  #set(directory: string, bytes: number): void {
    if (bytes === this.#bytes.get(directory)) return
    this.#remember(directory, bytes)
    // If the size cannot be saved, as on a full disk, the value in memory still applies.
    this.#saves(() => this.#save(directory)).catch(() => {})
  }

  #remember(directory: string, bytes: number): void {
    this.#total += bytes - (this.#bytes.get(directory) ?? 0)
    if (bytes > 0) this.#bytes.set(directory, bytes)
    else this.#bytes.delete(directory)
  }

  async #save(directory: string): Promise<void> {
    const path = relative(this.#root, directory)
    const [file, bytes] = [join(this.#ledger, nameFor(path)), this.#bytes.get(directory)]
    if (bytes === undefined) return rm(file, { force: true })
    await mkdir(this.#ledger, { recursive: true, mode: 0o700 })
    await writeFile(file, `${bytes} ${path}\n`)
  }
}

function nameFor(text: string): string {
  return hash('sha256', text).slice(0, 32)
}
