/** Installs what the launcher needs into the user's cache directory, once. */
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { exitCodeOf } from './child.ts'
import { manifest } from '../../common/package.ts'

const PROGRESS_EVERY_MS = 10_000

// Without legacy-peer-deps, dsh's peer ranges send npm's resolver into a search that takes minutes.
const NPM_INSTALL = 'npm install --legacy-peer-deps --no-audit --no-fund --loglevel=error'

/** Resolves to the `node_modules` that holds these exact versions. */
export async function installOnce(
  title: string,
  versions: Readonly<Record<string, string>>,
): Promise<string> {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), manifest.name)
  const project = JSON.stringify({ private: true, dependencies: versions, overrides: versions })
  const directory = join(cache, createHash('sha256').update(project).digest('hex').slice(0, 12))
  if (existsSync(directory)) return join(directory, 'node_modules')

  console.error(`Installing ${title} into ${directory}. This happens once.`)
  mkdirSync(cache, { recursive: true })
  // Install under a temporary name and rename at the end, so that an interrupted install never looks finished.
  const draft = mkdtempSync(`${directory}-draft-`)
  try {
    writeFileSync(join(draft, 'package.json'), project)
    if ((await npmInstall(draft)) !== 0) throw new Error(`npm could not install ${title}.`)
    if (!existsSync(directory)) renameSync(draft, directory)
  } finally {
    rmSync(draft, { recursive: true, force: true })
  }
  return join(directory, 'node_modules')
}

async function npmInstall(cwd: string): Promise<number> {
  let seconds = 0
  const progress = setInterval(
    () => console.error(`  still installing (${(seconds += PROGRESS_EVERY_MS / 1000)} s)`),
    PROGRESS_EVERY_MS,
  )
  // Through a shell, since npm is a batch file on Windows. Its report goes to stderr, like ours.
  const npm = spawn(NPM_INSTALL, { cwd, shell: true, stdio: ['ignore', process.stderr, process.stderr] })
  return exitCodeOf(npm).finally(() => clearInterval(progress))
}
