/** Finds out whether replicas see the same files: one puts a file in each directory, and the others look for it. */
import { mkdir, rm, writeFile } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { nanoid } from 'nanoid'
import { exists } from './missing.ts'

export interface SharedDirectory {
  /** What the directory is for. Unlike its path, this is the same on every replica. */
  readonly role: string
  readonly path: string
  /** A directory that this replica does not use is not checked. */
  readonly isUsed: boolean
}

export interface Sharing {
  /** How many other replicas have answered. */
  readonly replicas: number
  readonly unshared: readonly { role: string; path: string; otherHost: string; otherPath: string }[]
}

interface Sighting {
  readonly host: string
  readonly missingIn: readonly SharedDirectory[]
}

interface Replicas {
  survey(
    name: string,
    look: (probe: string) => Promise<Sighting>,
  ): (probe: string) => Promise<(Sighting | undefined)[]>
}

/** Makes this replica answer other replicas' checks, and returns the function that starts a check of its own. */
export function sharingCheck(directories: () => readonly SharedDirectory[], replicas: Replicas) {
  const askOthers = replicas.survey('files', async (probe) => {
    const missingIn = []
    for (const each of directories()) if (!(await exists(join(each.path, probe)))) missingIn.push(each)
    return { host: hostname(), missingIn }
  })

  return async (): Promise<Sharing> => {
    const probe = `.a2a-probe-${nanoid()}`
    await using placed = new AsyncDisposableStack()
    const probed = new Map<string, string>()
    for (const { role, path } of directories().filter(({ isUsed }) => isUsed)) {
      if (!(await place(path, probe))) continue
      placed.defer(() => rm(join(path, probe), { force: true }))
      probed.set(role, path)
    }
    const sightings = (await askOthers(probe)).filter((sighting) => sighting !== undefined)
    const unshared = sightings.flatMap(({ host: otherHost, missingIn }) =>
      missingIn.flatMap(({ role, path: otherPath }) => {
        const path = probed.get(role)
        return path === undefined ? [] : { role, path, otherHost, otherPath }
      }),
    )
    return { replicas: sightings.length, unshared }
  }
}

/**
 * Returns `false` if the directory is read-only. No conversation can write there either, so it need not be
 * shared.
 */
async function place(directory: string, probe: string): Promise<boolean> {
  try {
    await mkdir(directory, { recursive: true, mode: 0o700 })
    await writeFile(join(directory, probe), '')
    return true
  } catch (error) {
    if (['EROFS', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return false
    throw error
  }
}
