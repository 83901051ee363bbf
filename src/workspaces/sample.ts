/**
 * A few names by which a directory's files can be recognised on another host or under another path. The directory
 * is somebody's project or within an agent's reach, so the node leaves no mark in it.
 */
import { lstat, opendir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { unlessMissing } from './missing.ts'

export const SAMPLE_SIZE = 8

export interface FileSample {
  /** Relative to the directory. None: it had no files. */
  readonly paths: readonly string[]
  /** Tells the directory from any copy or namesake, on file systems that record when it was made. */
  readonly identity?: string
}

/** Takes the first list of which some paths are there. Failing all, it takes whatever the directory holds. */
export async function takeSample(directory: string, ...lists: (readonly string[])[]): Promise<FileSample> {
  const identity = await identityOf(directory)
  for (const list of lists) {
    const paths = await present(directory, list)
    if (paths.length > 0) return { paths, identity }
  }
  return { paths: await someEntries(directory), identity }
}

/** The very directory that was sampled always passes: whatever has gone from it was removed by those who work there. */
export async function matchesSample(directory: string, { paths, identity }: FileSample): Promise<boolean> {
  if (paths.length === 0 || (identity !== undefined && identity === (await identityOf(directory))))
    return true
  return (await present(directory, paths)).length > 0
}

export async function someEntries(directory: string): Promise<string[]> {
  const names: string[] = []
  for await (const { name } of (await opendir(directory).catch(unlessMissing)) ?? []) {
    // The node's own scratch files come and go.
    if (!name.startsWith('.a2a-') && names.push(name) === SAMPLE_SIZE) break
  }
  return names
}

async function present(directory: string, paths: readonly string[]): Promise<string[]> {
  // An agent can make a path fail in many ways, and each of them means that the file is not to be had.
  const found = await Promise.allSettled(paths.map((path) => lstat(join(directory, path))))
  return paths.filter((_, index) => found[index]?.status === 'fulfilled')
}

async function identityOf(directory: string): Promise<string | undefined> {
  const found = await stat(directory, { bigint: true }).catch(unlessMissing)
  // Inode numbers alone get reused.
  return found?.birthtimeNs ? `${found.ino}:${found.birthtimeNs}` : undefined
}
