/** This package as it lies on disk, whether in a checkout or installed. */
import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

interface Manifest {
  readonly name: string
  readonly version: string
  readonly description: string
  readonly files: readonly string[]
  readonly dependencies: Readonly<Record<string, string>>
  readonly peerDependencies: Readonly<Record<string, string>>
  readonly devDependencies: Readonly<Record<string, string>>
}

export const packageRoot = dirname(createRequire(import.meta.url).resolve('dsh-a2a-node/package.json'))
export const REPLICA_PATCH = join(packageRoot, 'cordis.replica.yml')
export const manifest = readManifest(packageRoot)

export function readManifest(directory: string): Manifest {
  return JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')) as Manifest
}

/**
 * The directory of package `name`, as an import from `from` would find it. Unlike `resolve`, it ignores
 * `exports`.
 */
export function findPackage(name: string, from = packageRoot): string | undefined {
  const found = createRequire(join(from, 'package.json'))
    .resolve.paths(name)
    ?.map((modules) => join(modules, name))
    .find((directory) => existsSync(join(directory, 'package.json')))
  return found && realpathSync(found)
}
