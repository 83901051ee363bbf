import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { devNull } from 'node:os'
import type { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'

const MAX_STDERR_LENGTH = 1000

export interface Program {
  readonly stdout: Readable
  readonly stderr: Readable
  readonly done: Promise<{ readonly exitCode: number | null }>
}

export interface ProgramOptions {
  readonly signal: AbortSignal
  readonly cwd?: string
  /** By default, git sees none of the host's settings, hooks, filters or credentials. */
  readonly env?: NodeJS.ProcessEnv
}

/** A git command failed. The message is the end of its stderr. */
export class GitError extends Error {}

/** Resolves to what git printed. */
export async function git(args: readonly string[], options: ProgramOptions): Promise<string> {
  return readOutput(startProgram(['git', ...args], options), text)
}

/** Passes the program's stdout to `read`, and rejects if the program fails. */
export async function readOutput<Result>(program: Program, read: (stdout: Readable) => Promise<Result>) {
  let stderr = ''
  program.stderr.on('data', (chunk) => (stderr = `${stderr}${String(chunk)}`.slice(-MAX_STDERR_LENGTH)))
  const [result, { exitCode }] = await Promise.all([read(program.stdout), program.done])
  if (exitCode !== 0) throw new GitError(stderr.trim() || 'git was stopped')
  return result
}

/**
 * Starts a program in its own process group, so that its children stop with it and none can prompt on the
 * terminal.
 */
export function startProgram(
  [command, ...args]: readonly string[],
  { signal, cwd, env }: ProgramOptions,
): Program {
  signal.throwIfAborted()
  const bare = { PATH: process.env.PATH, LC_ALL: 'C', GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: devNull }
  const child = spawn(command!, args, {
    cwd,
    env: env ?? bare,
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  })
  function stop(): void {
    try {
      if (child.pid) process.kill(-child.pid)
    } catch {
      // The process has already exited.
    }
  }
  signal.addEventListener('abort', stop)
  const done = once(child, 'close').finally(() => signal.removeEventListener('abort', stop))
  return { stdout: child.stdout, stderr: child.stderr, done: done.then(() => ({ exitCode: child.exitCode })) }
}
