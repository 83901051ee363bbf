/**
 * Opens files and directories inside a workspace, safely. A sandboxed shell can replace any part of a path with
 * a link between a check and its use. So each directory on the way is held open, and the next name is looked up
 * through that handle.
 */
import { constants, mkdir, open, type FileHandle } from 'node:fs/promises'
import { basename, dirname, relative, sep } from 'node:path'
import { realLocation, resolveInside } from './paths.ts'

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants

export class OutsideError extends Error {
  constructor(path: string) {
    super(`${path} leads out of the working directory`)
  }
}

export class HeldDirectory implements AsyncDisposable {
  readonly #handle: FileHandle
  readonly #path: string

  /** `path` is absolute, or relative to `root`. With `create`, the directories that are missing are made. */
  static async inside(root: string, path: string, { create = false } = {}): Promise<HeldDirectory> {
    const realRoot = realLocation(root)
    const names = relative(realRoot, locate(root, path)).split(sep).filter(Boolean)
    let held = await HeldDirectory.#open(realRoot)
    for (const name of names) {
      await using parent = held
      if (create) await mkdir(parent.entry(name)).catch(unlessExisting)
      held = await HeldDirectory.#open(parent.entry(name))
    }
    return held
  }

  static async #open(path: string): Promise<HeldDirectory> {
    return new HeldDirectory(await open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW), path)
  }

  private constructor(handle: FileHandle, path: string) {
    this.#handle = handle
    // Only Linux has a path for an open handle, but only Linux has sandboxed shells.
    this.#path = process.platform === 'linux' ? `/proc/self/fd/${handle.fd}` : path
  }

  /**
   * The path of an entry, valid while the directory is held. The entry may be a link, so use the path only in
   * calls that do not follow links: `lstat`, `rename`, `link`, `unlink`, `mkdir`, and `open` with `wx` or
   * `O_NOFOLLOW`.
   */
  entry(name: string): string {
    return `${this.#path}${sep}${name}`
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#handle.close()
  }
}

/** Opens a regular file for reading. Its size and content must be taken from the handle, never from the path again. */
export async function openInside(root: string, path: string): Promise<FileHandle> {
  const location = locate(root, path)
  if (location === realLocation(root)) throw notAFile(path)
  await using directory = await HeldDirectory.inside(root, dirname(location))
  // Without O_NONBLOCK, opening a named pipe would keep one of the process's few threads for ever.
  const file = await open(directory.entry(basename(location)), O_RDONLY | O_NOFOLLOW | O_NONBLOCK)
  if ((await file.stat()).isFile()) return file
  await file.close()
  throw notAFile(path)
}

function locate(root: string, path: string): string {
  const location = resolveInside(root, path)
  if (!location) throw new OutsideError(path)
  return location
}

function notAFile(path: string): Error {
  return new Error(`${path} is not a file`)
}

function unlessExisting(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EEXIST') throw error
}
