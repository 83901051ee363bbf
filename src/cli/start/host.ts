/** Finds the tested dsh, or installs it. */
import { existsSync, realpathSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { installOnce } from './install.ts'
import { findPackage, manifest, packageRoot, readManifest } from '../../common/package.ts'

const DSH = '@deepseek-ai/dsh'

/**
 * The exact versions that the tests run on. dsh's own ranges allow newer Cordis packages, which make it exit at
 * start.
 */
export const HOST_PINS: Readonly<Record<string, string>> = Object.fromEntries(
  Object.entries(manifest.devDependencies).filter(([name]) => name.startsWith('@deepseek-ai/')),
)

/** Resolves to the path of dsh's script. */
export async function ensureHost(): Promise<string> {
  const found = [packageRoot, ...directoriesOfDshOnPath()].flatMap((from) => findPackage(DSH, from) ?? [])
  const dsh = found.find(hasPins) ?? join(await installOnce(`dsh ${HOST_PINS[DSH]}`, HOST_PINS), DSH)
  return join(dsh, 'lib/bin.js')
}

function hasPins(dsh: string): boolean {
  return Object.entries(HOST_PINS).every(([name, version]) => {
    const installed = findPackage(name, dsh)
    return installed !== undefined && readManifest(installed).version === version
  })
}

function directoriesOfDshOnPath(): string[] {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((directory) => join(directory, 'dsh'))
    .filter((path) => existsSync(path))
    .map((path) => dirname(realpathSync(path)))
}
