/** The shell behind the `bash` tool of an agent with `sandbox` access. It has no mode in which it runs unconfined. */
import type { ShellExecRequest, ShellExecSpec, ShellExecutor, ShellProcess } from '@deepseek-ai/dsh-shell'
import { describeError } from '../../common/errors.ts'
import type { Exit } from '../../workspaces/sandbox/command.ts'
import type { Sandbox } from '../../workspaces/sandbox/sandboxes.ts'
import type { Spill } from '../../workspaces/spill.ts'
import { withoutHostDetails } from '../errors.ts'
import { CommandOutput } from './output.ts'

const DEFAULT_TIMEOUT_MS = 120_000
const MAX_TIMEOUT_MS = 600_000

export class SandboxShell implements Pick<ShellExecutor, 'resolve' | 'run' | 'start'> {
  readonly #sandbox: Sandbox
  readonly #spill: () => Spill

  constructor(sandbox: Sandbox, spill: () => Spill) {
    this.#sandbox = sandbox
    this.#spill = spill
  }

  /** The request's environment variables are left out, because they describe the host. */
  resolve({ command, workdir, timeoutMs = DEFAULT_TIMEOUT_MS, signal }: ShellExecRequest): ShellExecSpec {
    return {
      command,
      workdir: workdir ?? this.#sandbox.directory,
      timeoutMs: Math.ceil(Math.min(timeoutMs, MAX_TIMEOUT_MS)),
      signal,
      stdoutMaxBytes: Infinity,
      sandboxPolicy: undefined,
    }
  }

  async run(spec: ShellExecSpec) {
    const timeout = AbortSignal.timeout(spec.timeoutMs)
    const { stdout, stderr, done } = this.#launch(spec, AbortSignal.any([timeout, spec.signal ?? timeout]))
    const ending = await done
    return {
      ...ending,
      timedOut: ending.exitCode === null && timeout.aborted,
      aborted: spec.signal?.aborted ?? false,
      timeoutMs: spec.timeoutMs,
      stdout: stdout.take(),
      stderr: stderr.take(),
    }
  }

  start(spec: ShellExecSpec): ShellProcess {
    const stop = new AbortController()
    const { stdout, stderr, done } = this.#launch(spec, stop.signal)
    const job: ShellProcess = {
      status: 'running',
      exitCode: null,
      signal: null,
      done: done.then((ending) => {
        Object.assign(job, ending, { status: ending.signal ? 'killed' : 'completed' })
      }),
      readOutput() {
        const [out, errors] = [stdout.take(), stderr.take()]
        return {
          delta: errors.text ? `${out.text}\n[stderr]\n${errors.text}` : out.text,
          lossy: out.truncated || errors.truncated,
          stdoutSpillPath: out.spillPath,
          stderrSpillPath: errors.spillPath,
        }
      },
      kill() {
        stop.abort()
        return job.status === 'running'
      },
    }
    return job
  }

  /** `done` never rejects. If the sandbox stops the command, the reason is added to its error output. */
  #launch({ command, workdir }: ShellExecSpec, signal: AbortSignal) {
    const stdout = new CommandOutput(this.#spill(), 'stdout.txt')
    const stderr = new CommandOutput(this.#spill(), 'stderr.txt')
    const perform = async () => {
      const child = await this.#sandbox.spawn(['bash', '-c', command], { cwd: workdir, signal })
      const [exit] = await Promise.all([
        child.done,
        stdout.collect(child.stdout),
        stderr.collect(child.stderr),
      ])
      return exit
    }
    const done = perform()
      .catch((error: unknown): Exit => ({
        exitCode: null,
        exceeded: withoutHostDetails(describeError(error)),
      }))
      .then(({ exitCode, exceeded }) => {
        if (exceeded) stderr.add(`\n[the sandbox stopped this command: ${exceeded}]\n`)
        return { exitCode, signal: exitCode === null ? ('SIGKILL' as const) : null }
      })
    return { stdout, stderr, done }
  }
}
