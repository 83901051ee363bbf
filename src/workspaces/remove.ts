/**
 * Removes files that an agent can write to. This runs `rm`, which holds each directory open as it descends.
 * Node's own `rm` does not, so a shell could lead it elsewhere by swapping a directory for a link.
 */
import { execFile } from 'node:child_process'
import { readdir } from 'node:fs/promises'
import { promisify } from 'node:util'
import { HeldDirectory, OutsideError } from './inside.ts'
import { exists, unlessMissing } from './missing.ts'

const run = (command: string, args: string[], cwd?: string) =>
  promisify(execFile)(command, args, { cwd, env: { PATH: process.env.PATH } })

/** Only for a directory that the node made for a caller, since no agent can replace one of those with a link. */
export async function removeDirectory(path: string): Promise<void> {
  if (!(await exists(path))) return
  // Some tools, such as Go, make their directories read-only.
  await run('chmod', ['-R', 'u+rwX', path]).catch(() => 'rm says what is in its way')
  await run('rm', ['-rf', '--', path])
}

/** Removes the chosen entries of a directory inside a workspace, in which other agents may be at work. */
export async function removeEntries(
  root: string,
  path: string,
  isChosen: (name: string) => boolean,
): Promise<void> {
  await using directory = await HeldDirectory.inside(root, path).catch((error: NodeJS.ErrnoException) =>
    // The node never writes through a link that leads outside, so there is nothing of ours to remove there.
    error instanceof OutsideError ? undefined : unlessMissing(error),
  )
  if (!directory) return
  const held = directory.entry('.')
  for (const name of (await readdir(held)).filter(isChosen)) await run('rm', ['-rf', '--', name], held)
}
