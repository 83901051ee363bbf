/** Where a node and the command line meet: a directory in dsh's home that only its owner can enter. */
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

/** macOS's limit, which is the lowest. */
const MAX_SOCKET_PATH_BYTES = 103

/** Where the last node kept its journal, however its settings came to say so. It holds no credential. */
export interface StoreNote {
  /** Absent for the default, so that the copy of a home does not point back at the original. */
  readonly dataDirectory?: string
  readonly isPostgres: boolean
}

const directoryIn = (dshHome: string) => join(dshHome, 'a2a-node-control')
const noteIn = (dshHome: string) => join(directoryIn(dshHome), 'store.json')

export function prepareControlDirectory(dshHome: string): void {
  mkdirSync(directoryIn(dshHome), { recursive: true, mode: 0o700 })
  chmodSync(directoryIn(dshHome), 0o700)
}

export function noteStore(dshHome: string, note: StoreNote): void {
  prepareControlDirectory(dshHome)
  const draft = `${noteIn(dshHome)}.${process.pid}`
  writeFileSync(draft, JSON.stringify(note), { flush: true })
  renameSync(draft, noteIn(dshHome))
}

export function readStoreNote(dshHome: string): StoreNote | undefined {
  const path = noteIn(dshHome)
  return existsSync(path) ? (JSON.parse(readFileSync(path, 'utf8')) as StoreNote) : undefined
}

/** A path that is too long for a socket's address goes through a short link, until it is disposed. */
export function socketAddress(dshHome: string): Disposable & { readonly path: string } {
  const path = join(directoryIn(dshHome), 'socket')
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return { path, [Symbol.dispose]() {} }
  const shortcut = mkdtempSync(join(tmpdir(), 'a2a-'))
  symlinkSync(directoryIn(dshHome), join(shortcut, 'to'))
  return {
    path: join(shortcut, 'to/socket'),
    [Symbol.dispose]: () => rmSync(shortcut, { recursive: true, force: true }),
  }
}
