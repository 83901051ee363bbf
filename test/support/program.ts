/** A child process whose output is kept, and which is ended at clean-up. */
import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { packageRoot } from '../../src/common/package.ts'
import { cleanUp } from './cleanup.ts'
import { until } from './wait.ts'

export type Program = ReturnType<typeof runProgram>
export type Variables = Record<string, string | undefined>

interface Options {
  cwd?: string
  env?: Variables
  /** The program is not ended at clean-up, so whoever started it must end it. */
  outlivesTest?: boolean
}

export const CLI = join(packageRoot, 'lib/src/cli/main.js')
export const NODE_COMPILE_CACHE = join(packageRoot, 'node_modules/.cache/compile')

/** The developer's own dsh, hub and model settings must not reach a test. */
const PERSONAL = /^(DSH_|DEEPSEEK_|SUNSET_|OTEL_|A2A_NODE_|npm_(package|lifecycle)_|npm_config_local_prefix)/

export function runProgram(command: string, args: string[], options: Options = {}) {
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !PERSONAL.test(name)))
  const env = { ...inherited, DSH_TELEMETRY_DISABLED: '1', ...options.env }
  // A process group of its own, so that its children can be ended with it.
  const child = spawn(command, args, { cwd: options.cwd, env, detached: true })
  const program = {
    child,
    stdout: '',
    stderr: '',
    /** Both streams, as they arrived. */
    output: '',
    running: true,
    /** The exit code, or `null` after a signal. */
    exited: new Promise<number | null>((resolve, reject) => child.on('close', resolve).on('error', reject)),
    /** Resolves to the match, and rejects with the output if the program ends without one. */
    printed: (pattern: RegExp, timeoutMs?: number): Promise<RegExpExecArray> =>
      until(() => {
        const match = pattern.exec(program.output)
        if (!match && !program.running) throw new Error('The program ended')
        return match
      }, timeoutMs).catch((cause) => {
        throw new Error(`${command} did not print ${pattern}:\n${program.output}`, { cause })
      }),
    /** SIGKILL takes the whole process group, as a power cut would. */
    kill(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
      if (signal !== 'SIGKILL') child.kill(signal)
      else if (program.running) killGroup(child.pid!)
      return program.exited
    },
  }
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      program[stream] += text
      program.output += text
    })
  }
  child.on('close', () => (program.running = false))
  if (!options.outlivesTest) cleanUp(() => program.kill('SIGKILL'))
  return program
}

/** Runs a program to its end and resolves to its stdout. Rejects with its output if it fails. */
export async function runToEnd(...args: Parameters<typeof runProgram>) {
  const program = runProgram(...args)
  const code = await program.exited
  if (code !== 0) throw new Error(`${args[0]} ${args[1].join(' ')} exited with ${code}:\n${program.output}`)
  return program.stdout
}

function killGroup(leader: number) {
  try {
    process.kill(-leader, 'SIGKILL')
  } catch {
    // The group ended by itself a moment ago.
  }
}
