/** A real repository for callers to check out. */
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Task } from '@a2a-js/sdk'

const IDENTITY = ['-c', 'user.name=Test', '-c', 'user.email=test@localhost']

export function git(cwd: string, ...args: string[]) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  return execFileSync('git', [...IDENTITY, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim()
}

export function writeFiles(directory: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true })
    writeFileSync(join(directory, path), content)
  }
}

/** Commits the files to the branch, which begins where the repository stands. Resolves to the commit. */
export function commit(origin: string, branch: string, files: Record<string, string | Buffer>) {
  git(origin, 'init', '--quiet')
  git(origin, 'checkout', '--quiet', '-B', branch)
  writeFiles(origin, files)
  git(origin, 'add', '--all')
  git(origin, 'commit', '--quiet', '--message', `Change ${branch}`)
  return git(origin, 'rev-parse', 'HEAD')
}

/** Applies the patch to a fresh clone at the ref, in the empty `directory`, and lists what it changed. */
export function apply(origin: string, ref: string, patch: Buffer, directory: string) {
  git(directory, 'clone', '--quiet', '--branch', ref, origin, '.')
  writeFileSync(join(directory, '.git/changes.patch'), patch)
  git(directory, 'apply', '--index', '--allow-empty', '.git/changes.patch')
  return git(directory, 'diff', '--cached', '--name-status', '--no-renames').replaceAll('\t', ' ').split('\n')
}

export function patchesOf({ artifacts }: Task) {
  const patches = artifacts.filter(({ name }) => name === 'changes.patch')
  return patches.map(({ parts }) => Buffer.from(parts[0]!.content!.value))
}
