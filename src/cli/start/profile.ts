/** A dsh profile that holds this very copy of the plugin, made without pnpm or a registry. */
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { findPackage, manifest, packageRoot } from '../../common/package.ts'
import { readPatchFile } from '../../config/patch-file.ts'
import { PATCH_FILE, patchFilesOf } from '../../config/profiles.ts'

/** A profile of our own, so that the user's `web` profile is never touched. */
export const PROFILE = 'a2a-node'

/**
 * The first settings file. It has a row instead of `[]`, so that it stays valid when the user adds a line or a
 * row.
 */
const EMPTY_SETTINGS = `# Settings for dsh-a2a-node and the rest of this profile. Saving the file applies them.
- id: a2a-node
  config:
    # agent: { maxConcurrentTasks: 8 }
`

/** Refreshes the plugin, and keeps whatever else the profile has. Returns the path of its settings file. */
export function prepareProfile(home: string, { ui }: { ui: boolean }): string {
  const profile = join(home, 'profiles', PROFILE)
  const settingsFile = join(profile, PATCH_FILE)
  const bundles = ['@deepseek-ai/dsh-base', ...(ui ? ['@deepseek-ai/dsh-web-app'] : []), manifest.name]
  mkdirSync(profile, { recursive: true, mode: 0o700 })
  writeIfMissing(
    join(profile, 'package.json'),
    JSON.stringify({ private: true, dsh: { profile: { bundles } } }, null, 2),
  )
  writeIfMissing(settingsFile, EMPTY_SETTINGS)
  // Check the files now. On a mistake, dsh would exit with a stack trace that quotes the file, tokens included.
  patchFilesOf({ directory: profile, dshHome: home }).forEach(readPatchFile)
  copyPlugin(join(profile, 'node_modules', manifest.name))
  return settingsFile
}

/**
 * The plugin is copied and not linked, because only from inside the profile do its imports find the running
 * dsh's modules.
 */
function copyPlugin(target: string): void {
  rmSync(target, { recursive: true, force: true })
  for (const entry of ['package.json', ...manifest.files]) {
    cpSync(join(packageRoot, entry), join(target, entry), { recursive: true })
  }
  for (const name of Object.keys(manifest.dependencies)) {
    const installed = findPackage(name)
    if (!installed) throw new Error(`${name} is not installed. Run npm install, then try again.`)
    const link = join(target, 'node_modules', name)
    mkdirSync(dirname(link), { recursive: true })
    symlinkSync(installed, link, 'junction')
  }
}

function writeIfMissing(path: string, contents: string): void {
  if (!existsSync(path)) writeFileSync(path, contents, { mode: 0o600 })
}
