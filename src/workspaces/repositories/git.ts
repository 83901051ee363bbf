import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { devNull } from 'node:os'
import type { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'

const MAX_COMPLAINT_LENGTH = 1000

export interface Program {
  readonly stdout: Readable
  readonly stderr: Readable
  readonly done: Promise<{ readonly exitCode: number | null }>
}

export interface ProgramOptions {
  readonly signal: AbortSignal
  readonly cwd?: string
  /** Left out, git sees none of the host's settings, hooks, filters or credentials. */
  readonly env?: NodeJS.ProcessEnv
}

/** Its message is git's own. */
export class GitError extends Error {}

/** Resolves to what git printed. */
export async function git(args: readonly string[], options: ProgramOptions): Promise<string> {
  return outcomeOf(startProgram(['git', ...args], options), text)
}

/** Has `read` take the program's output, and rejects if the program fails. */
export async function outcomeOf<Result>(program: Program, read: (stdout: Readable) => Promise<Result>) {
  let complaint = ''
  program.stderr.on(
    'data',
    (chunk) => (complaint = `${complaint}${String(chunk)}`.slice(-MAX_COMPLAINT_LENGTH)),
  )
  const [result, { exitCode }] = await Promise.all([read(program.stdout), program.done])
  if (exitCode !== 0) throw new GitError(complaint.trim() || 'git was stopped')
  return result
}

/** It leads a process group, so that its helpers stop with it and none can ask for a password on a terminal. */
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
      // It has just ended.
    }
  }
  signal.addEventListener('abort', stop)
  const done = once(child, 'close').finally(() => signal.removeEventListener('abort', stop))
  return { stdout: child.stdout, stderr: child.stderr, done: done.then(() => ({ exitCode: child.exitCode })) }
}
