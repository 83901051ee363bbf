/**
 * One conversation's copy of a repository:
 *
 *   <id>/<repository>/         where the agent works, with a `.git` that is wholly its own
 *   <id>/.base.git/            the node's: the commit and the index as they were checked out
 *
 * The agent can plant anything in the first, so the node never opens its `.git` again.
 */
import { constants } from 'node:fs'
import { appendFile, cp, mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { git } from './git.ts'

/**
 * These outrank any `.gitattributes`, so files are checked out and compared byte for byte, and no file can name a
 * program for git to run.
 */
const ATTRIBUTES = '* -text -ident !eol !filter !diff !working-tree-encoding\n'
/** What the node itself puts in a workspace. */
const EXCLUDED = '/a2a-inbox/\n/.a2a-*\n'
/** git cannot commit without an author, and a sandbox cannot see the host's git settings. */
const AUTHOR = '[user]\n\tname = Agent\n\temail = agent@localhost\n'

export const baseOf = (directory: string) => join(dirname(directory), '.base.git')

/** Makes a bare clone at the path that it is given, and resolves to the commit that is wanted. */
export type Clone = (target: string) => Promise<string>

/** Checks out atomically, replacing whatever the conversation's directory held. */
export async function checkOut(directory: string, clone: Clone, signal: AbortSignal): Promise<void> {
  const home = dirname(directory)
  const draft = `${home}.draft`
  const remove = (path: string) => rm(path, { recursive: true, force: true })
  await remove(draft)
  try {
    await populate(join(draft, basename(directory)), clone, signal)
    await remove(home)
    await rename(draft, home)
  } finally {
    await remove(draft)
  }
}

async function populate(directory: string, clone: Clone, signal: AbortSignal): Promise<void> {
  const base = baseOf(directory)
  const inBase = (...args: string[]) => git([`--git-dir=${base}`, ...args], { signal, cwd: directory })
  await mkdir(directory, { recursive: true, mode: 0o700 })
  const commit = await clone(base)
  await mkdir(join(base, 'info'), { recursive: true })
  await writeFile(join(base, 'info/attributes'), ATTRIBUTES)
  await writeFile(join(base, 'info/exclude'), EXCLUDED)
  await inBase('config', '--remove-section', 'remote.origin')
  await inBase('config', 'core.bare', 'false')
  await inBase('-c', 'checkout.workers=0', 'checkout', '--quiet', '--force', '--detach', commit)

  // A copy, because a shell could write through a hard link into the mirror and every other checkout.
  const own = join(directory, '.git')
  await cp(base, own, { recursive: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE })
  await appendFile(join(own, 'config'), AUTHOR)

  // Skip submodules. To inspect one, git would run itself there, with whatever settings the agent had planted.
  const trees = (await inBase('ls-tree', '-r', '-d', '-z', commit)).split('\0')
  const submodules = trees.flatMap((entry) => /^160000 [^\t]*\t(.*)$/su.exec(entry)?.[1] ?? [])
  if (submodules.length > 0) await inBase('update-index', '--skip-worktree', '--', ...submodules)
}
