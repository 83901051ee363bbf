/** The directory in dsh's home that holds the control socket and a node's notes. Only its owner can enter it. */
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
import { isDeepStrictEqual } from 'node:util'
import type { Access } from '../../machines/vocabulary.ts'
import type { Roster } from '../common/roster.ts'

/** The longest path of a Unix socket on macOS. Other systems allow more. */
const MAX_SOCKET_PATH_BYTES = 103

/**
 * Where the last node kept its journal, so that a command can find it while the node is stopped. It holds no
 * credential.
 */
export interface StoreNote {
  /** Absent for the default directory, so that the copy of a home does not point back at the original. */
  readonly dataDirectory?: string
  readonly isPostgres: boolean
}

const directoryIn = (dshHome: string) => join(dshHome, 'a2a-node-control')

export function prepareControlDirectory(dshHome: string): void {
  mkdirSync(directoryIn(dshHome), { recursive: true, mode: 0o700 })
  chmodSync(directoryIn(dshHome), 0o700)
}

export function noteStore(dshHome: string, note: StoreNote): void {
  writeNote(dshHome, 'store.json', note)
}

export function readStoreNote(dshHome: string): StoreNote | undefined {
  return readNote(dshHome, 'store.json') as StoreNote | undefined
}

/** Stores the callers that this node's settings have named. A removed caller stays until its work has been ended. */
export function noteRoster(dshHome: string, roster: Roster): void {
  if (!isDeepStrictEqual(roster, readRoster(dshHome))) writeNote(dshHome, 'callers.json', [...roster])
}

export function readRoster(dshHome: string): Roster {
  return new Map(readNote(dshHome, 'callers.json') as [string, Access][] | undefined)
}

function writeNote(dshHome: string, name: string, note: unknown): void {
  prepareControlDirectory(dshHome)
  const path = join(directoryIn(dshHome), name)
  writeFileSync(`${path}.${process.pid}`, JSON.stringify(note), { flush: true })
  renameSync(`${path}.${process.pid}`, path)
}

function readNote(dshHome: string, name: string): unknown {
  const path = join(directoryIn(dshHome), name)
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined
}

/**
 * The control socket's path. If that is too long for a socket, it leads through a short link, which disposal
 * removes.
 */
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
