/** Runs programs that see one directory, the system's programs and nothing else of the host. Linux only. */
import { existsSync, realpathSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { describeError } from '../../common/errors.ts'
import { contains } from '../paths.ts'
import { bubblewrapArguments, systemMounts, type SandboxLaunch } from './bubblewrap.ts'
import { startCommand, type Bubblewrap, type ProcessCheck, type SandboxCommand } from './command.ts'
import { openProxy } from './proxy.ts'
import { systemCallFilter } from './seccomp.ts'
import type { SandboxSettings } from './settings.ts'
import { exceededLimit } from './usage.ts'

export interface SandboxOptions {
  readonly settings: SandboxSettings
  /** Hidden even where they lie inside what a sandbox is shown. */
  readonly privateDirectories: readonly string[]
  /** Ports of this machine that `allowHosts` cannot open. */
  closedPorts(): readonly number[]
}

export interface SandboxRequest {
  readonly directory: string
  readonly isWritable: boolean
  /** The bytes left in the quota, negative once it is exceeded. `isWriting` says that a command is running. */
  bytesLeft(options?: { isWriting: boolean }): Promise<number>
}

export interface SpawnOptions {
  readonly signal: AbortSignal
  readonly cwd?: string
  /** Further paths that this command alone may read. */
  readonly readOnlyPaths?: readonly string[]
  /** A command that only reads needs neither the network nor the quota, and is given neither. */
  readonly onlyReads?: boolean
}

export interface Sandbox extends AsyncDisposable {
  readonly directory: string
  readonly isWritable: boolean
  /** Each command has processes, a network and a `/tmp` of its own. Disposal stops those that still run. */
  spawn(argv: readonly string[], options: SpawnOptions): Promise<SandboxCommand>
}

/** The message says how to mend it, and reveals nothing about the host. The cause is only logged. */
export class SandboxUnavailable extends Error {}

/** How to start bubblewrap, as the probe has found. */
interface Runner extends Bubblewrap {
  readonly mounts: readonly string[]
}

const PROBE_TIMEOUT_MS = 30_000

export class Sandboxes {
  readonly #options: SandboxOptions
  #runner: Promise<Runner> | undefined

  constructor(options: SandboxOptions) {
    this.#options = options
  }

  /**
   * Checks that sandboxes work here, or rejects with `SandboxUnavailable`. A failure is not cached, so a fix
   * needs no restart.
   */
  async probe(): Promise<void> {
    await this.#probed()
  }

  async open(request: SandboxRequest): Promise<Sandbox> {
    return this.#open(await this.#probed(), request)
  }

  #probed(): Promise<Runner> {
    return (this.#runner ??= this.#findRunner().catch((error: unknown) => {
      this.#runner = undefined
      throw error
    }))
  }

  async #findRunner(): Promise<Runner> {
    const { settings, privateDirectories } = this.#options
    const filter = process.platform === 'linux' ? systemCallFilter() : undefined
    if (!filter) throw new SandboxUnavailable('run the node on Linux, on x86-64 or arm64')
    const program = onPath('bwrap')
    if (!program) throw new SandboxUnavailable('install bubblewrap 0.8 or later')
    for (const [index, path] of settings.readOnlyPaths.entries()) {
      if (!existsSync(path) || privateDirectories.some((each) => contains(each, realpathSync(path)))) {
        const outside = "outside dsh's home, the data directory and the workspaces"
        throw new SandboxUnavailable(`set sandbox.readOnlyPaths[${index}] to a path that exists, ${outside}`)
      }
    }
    const runner = { program, filter, mounts: systemMounts(settings) }
    const complaint = await this.#tryOut(runner).catch(describeError)
    if (complaint === undefined) return runner
    const remedy = complaint.includes('socat')
      ? 'install socat, which sandbox.allowHosts needs'
      : 'install bubblewrap 0.8 or later, and let the node create user namespaces, which containers often forbid'
    throw new SandboxUnavailable(remedy, { cause: complaint })
  }

  /** Runs a command just as an agent's would be run. Resolves to what went wrong, if anything did. */
  async #tryOut(runner: Runner): Promise<string | undefined> {
    const request = { directory: '/usr/bin', isWritable: false, bytesLeft: async () => Infinity }
    await using sandbox = await this.#open(runner, request)
    const command = await sandbox.spawn(['true'], { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) })
    command.stdout.resume()
    const [{ exitCode }, errors] = await Promise.all([command.done, text(command.stderr)])
    return exitCode === 0 ? undefined : errors.trim()
  }

  async #open(runner: Runner, request: SandboxRequest): Promise<Sandbox> {
    const { settings, privateDirectories } = this.#options
    const rules = () => ({ allowHosts: settings.allowHosts, closedPorts: this.#options.closedPorts() })
    const proxy = settings.allowHosts.length > 0 ? await openProxy(rules) : undefined
    const closed = new AbortController()
    const withinLimits: ProcessCheck = (pid) => exceededLimit(pid, settings)
    return {
      directory: request.directory,
      isWritable: request.isWritable,
      async spawn(argv, { signal, cwd = request.directory, readOnlyPaths = [], onlyReads = false }) {
        const isWritable = request.isWritable && !onlyReads
        const left = isWritable ? await request.bytesLeft() : Infinity
        const launch: SandboxLaunch = {
          argv,
          cwd,
          directory: request.directory,
          isWritable,
          readOnlyPaths,
          privateDirectories,
          proxySocket: onlyReads ? undefined : proxy?.socket,
          maxFileBytes: Math.max(left, 0),
        }
        const checks = Number.isFinite(left) ? [withinLimits, withinQuota(request, left)] : [withinLimits]
        const args = bubblewrapArguments(settings, runner.mounts, launch)
        return startCommand(runner, args, checks, AbortSignal.any([signal, closed.signal]))
      },
      async [Symbol.asyncDispose]() {
        closed.abort()
        await proxy?.[Symbol.asyncDispose]()
      },
    }
  }
}

/** A command that starts over the quota may run for as long as it adds nothing, so that it can remove files. */
function withinQuota(request: SandboxRequest, leftAtStart: number): ProcessCheck {
  return async () =>
    (await request.bytesLeft({ isWriting: true })) < Math.min(leftAtStart, 0)
      ? "this caller's disk quota is used up; remove files first"
      : undefined
}

function onPath(name: string): string | undefined {
  const directories = (process.env.PATH ?? '').split(delimiter).filter((directory) => isAbsolute(directory))
  return directories.map((directory) => join(directory, name)).find((path) => existsSync(path))
}
