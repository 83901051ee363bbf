/**
 * A sample is a few file names by which a directory can be recognised on another host or under another path.
 * The node cannot leave a marker file instead, because the directory is somebody's project, or an agent could
 * remove it.
 */
import { lstat, opendir, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { unlessMissing } from './missing.ts'

export const SAMPLE_SIZE = 8

export interface FileSample {
  /** Relative to the directory. Empty if the directory had no files. */
  readonly paths: readonly string[]
  /** Tells this directory from a copy or a replacement, on file systems that record creation times. */
  readonly identity?: string
}

/** Samples the first list that has any existing paths. If none has, samples the directory's own entries. */
export async function takeSample(directory: string, ...lists: (readonly string[])[]): Promise<FileSample> {
  const identity = await identityOf(directory)
  for (const list of lists) {
    const paths = await present(directory, list)
    if (paths.length > 0) return { paths, identity }
  }
  return { paths: await someEntries(directory), identity }
}

/** The original directory always matches, since any files missing from it were removed by those who work there. */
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
  // Any error counts as a missing file. An agent can make a path fail in many ways.
  const found = await Promise.allSettled(paths.map((path) => lstat(join(directory, path))))
  return paths.filter((_, index) => found[index]?.status === 'fulfilled')
}

async function identityOf(directory: string): Promise<string | undefined> {
  const found = await stat(directory, { bigint: true }).catch(unlessMissing)
  // Inode numbers alone get reused.
  return found?.birthtimeNs ? `${found.ino}:${found.birthtimeNs}` : undefined
}
