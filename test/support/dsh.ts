/**
 * Real dsh with the built plugin, in a fresh home and on free ports, talking to the scripted model.
 *
 *   const dsh = await startDsh({ config: { agent: { maxConcurrentTasks: 1 } } })
 *   const task = await (await dsh.client()).send('hello')
 *
 * It ends with its test, or with its file if it was started in `beforeAll`. A failed test prints its output.
 */
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { beforeEach } from 'vitest'
import { findPackage, manifest, readManifest } from '../../src/common/package.ts'
import { prepareProfile, PROFILE } from '../../src/cli/start/profile.ts'
import { inject as SERVICES } from '../../src/harness/services.ts'
import { cleanUp, temporaryDirectory } from './cleanup.ts'
import { connect, type Identity } from './client.ts'
import { startModel, type Model } from './model.ts'
import { NODE_COMPILE_CACHE, runProgram, type Program, type Variables } from './program.ts'
import { until } from './wait.ts'

export interface DshOptions {
  /** The plugin's row. `server.port` is 0 unless given. */
  config?: Record<string, any>
  env?: Variables
  /** Further entries for the profile's patch, to change or add other rows. */
  patch?: object[]
  /** The scripted model to use. Left out, a new one is started. */
  model?: Model
  /** `false` leaves out the web app, and with it presets, workspaces and `ask_user_question`. */
  ui?: boolean
  /** A fixed port for the web UI, so that a browser's page finds dsh again after a restart. */
  uiPort?: number
  /** Further flags for dsh's launcher. */
  flags?: string[]
  /** A command that dsh is started through. It must become dsh, as `exec` does. */
  launcher?: string[]
}

type Changes = Pick<DshOptions, 'config' | 'env' | 'patch' | 'flags'>

/** Another dsh to run the tests on: the `node_modules` that holds its `@deepseek-ai/dsh`. */
const OTHER_HOST = process.env.DSH_NODE_MODULES
const DSH = OTHER_HOST ? realpathSync(join(OTHER_HOST, '@deepseek-ai/dsh')) : findPackage('@deepseek-ai/dsh')!

export const DSH_BIN = join(DSH, 'lib/bin.js')

/** Web search ignores the model's base URL, so it would leave the machine. */
const OFFLINE = [{ id: 'web-search-deepseek', disabled: true }]

/** The plugin logs one of these when it has finished starting, for better or worse. */
const START_ENDED = /"message":"(started|could not start)"|dsh-a2a-node is off/
const SAVE_ENDED = /^(started|could not start|applied the|refused the saved settings)/

/** The nodes that the current test could have used. Their output is printed if it fails. */
let relevant: Dsh[] = []

beforeEach(({ onTestFailed }) => {
  relevant = relevant.filter((dsh) => existsSync(dsh.root))
  onTestFailed(() => relevant.forEach((dsh) => console.error(`dsh printed:\n${dsh.output.slice(-6000)}`)))
})

export async function startDsh(options: DshOptions = {}) {
  const dsh = await prepareDsh(options)
  await dsh.start()
  return dsh
}

/** Like `startDsh`, for a test that has files to put in place before it calls `start`. */
export async function prepareDsh(options: DshOptions = {}) {
  const dsh = new Dsh(options, options.model ?? (await startModel()))
  relevant.push(dsh)
  return dsh
}

/** Makes the profile's copy of the plugin accept the version of `OTHER_HOST`. */
function admitHost(profile: string) {
  const { version } = readManifest(DSH)
  const peers = Object.keys(manifest.peerDependencies).filter((name) => name.startsWith('@deepseek-ai/dsh'))
  const peerDependencies = Object.fromEntries(peers.map((name) => [name, version]))
  const file = join(profile, 'node_modules', manifest.name, 'package.json')
  writeFileSync(file, JSON.stringify({ ...manifest, peerDependencies }))
}

export class Dsh {
  /** Holds `home` and `workspace`, and whatever else a test needs on disk. */
  readonly root = temporaryDirectory()
  readonly home = join(this.root, 'home')
  /** The process's directory, and so the default workspace. */
  readonly workspace = join(this.root, 'workspace')
  readonly model: Model
  readonly settingsFile: string
  readonly #runs: Program[] = []
  #options: DshOptions
  #reloads = 0

  constructor(options: DshOptions, model: Model) {
    this.model = model
    this.#options = { ui: true, ...options }
    this.settingsFile = prepareProfile(this.home, { ui: this.#options.ui! })
    if (OTHER_HOST) admitHost(dirname(this.settingsFile))
    mkdirSync(this.workspace)
    cleanUp(() => Promise.all(this.#runs.map((run) => run.kill('SIGKILL'))))
  }

  /** The latest run of dsh. */
  get process() {
    return this.#runs.at(-1)!
  }

  /** What dsh has printed, over all its runs. */
  get output() {
    return this.#runs.map(({ output }) => output).join('')
  }

  /** The plugin's log entries, from all its runs. */
  get log(): { level: string; message: string; fields?: any }[] {
    const lines = this.#runs.flatMap(({ stderr }) => stderr.match(/^\{"time".*\n/gm) ?? [])
    return lines.map((line) => JSON.parse(line))
  }

  /** The log's errors, apart from those that only record a failed task. */
  get faults() {
    return this.log.filter(({ level, message }) => level === 'error' && !message.startsWith('a task ended'))
  }

  /** The A2A door's address. It changes with every start and reload. */
  get url() {
    return this.#address(/^dsh-a2a-node a2a: (http\S+)/gm)
  }

  get uiUrl() {
    return this.#address(/^dsh web: (\S+)/gm)
  }

  /** The plugin's row, as it was last given. */
  get config() {
    return this.#options.config ?? {}
  }

  get dataDirectory(): string {
    return this.#options.config?.agent?.contextStorePath ?? join(this.home, 'a2a-node')
  }

  /** The generated operator token, unless callers are configured. */
  get token() {
    const file = join(this.dataDirectory, 'token')
    return existsSync(file) ? readFileSync(file, 'utf8').trim() : null
  }

  /** The official client, as the operator unless a token is given. Get a new one after a restart or reload. */
  client(identity: Identity = {}) {
    return connect(this.url, { token: this.token, ...identity })
  }

  /** Resolves once the plugin has started or given up. Rejects, with the output, if dsh exits. */
  async start(changes: Changes = {}) {
    this.#configure(changes)
    const { ui, uiPort = 0, env, flags = [] } = this.#options
    const args = [
      DSH_BIN,
      '--profile',
      PROFILE,
      ...flags,
      ...(ui ? ['--no-open', '--port', String(uiPort)] : []),
    ]
    const [command, ...prefix] = [...(this.#options.launcher ?? []), process.execPath]
    const run = runProgram(command!, [...prefix, ...args], {
      cwd: this.workspace,
      outlivesTest: true,
      env: {
        DSH_HOME: this.home,
        DEEPSEEK_API_KEY: 'offline',
        DEEPSEEK_BASE_URL: this.model.url,
        NODE_COMPILE_CACHE,
        ...env,
      },
    })
    this.#runs.push(run)
    await run.printed(START_ENDED)
    if (ui) await run.printed(/^dsh web: .*\n/m)
  }

  /** SIGTERM. Resolves to the exit code. */
  stop() {
    return this.process.kill('SIGTERM')
  }

  /** `kill -9`. */
  kill() {
    return this.process.kill('SIGKILL')
  }

  /** SIGTERM, then a new start. Each of `changes` replaces what was given before. */
  async restart(changes?: Changes) {
    await this.stop()
    await this.start(changes)
  }

  /**
   * Saves the settings as an operator does. Resolves to the log entry that says what came of it: they were
   * applied or refused, or the node has `started` again after a drain. They must differ from the last ones.
   */
  save(changes: Pick<Changes, 'config' | 'patch'>) {
    return this.saving(() => this.#configure(changes))
  }

  /** Like `save`, for a test that writes the files itself. */
  async saving(write: () => unknown) {
    const before = this.log.length
    await write()
    return until(() => this.log.slice(before).find(({ message }) => SAVE_ENDED.test(message)))
  }

  /** Makes the running dsh unload the plugin at once, with no drain, and load it again with these changes. */
  async reload(changes: Omit<Changes, 'env'> = {}) {
    const starts = () => this.process.output.split(START_ENDED).length
    const before = starts()
    this.#reloads++
    this.#configure(changes)
    await until(() => starts() > before)
  }

  #configure(changes: Changes) {
    this.#options = { ...this.#options, ...changes }
    const { config = {}, patch = [] } = this.#options
    // A changed `inject` makes dsh reload the plugin without a drain. The list must name all of the plugin's services.
    const inject = this.#reloads === 0 ? undefined : this.#reloads % 2 ? SERVICES : SERVICES.toReversed()
    const row = {
      ...config,
      server: { port: 0, ...config.server },
    }
    // Replaced whole, so that dsh never reads it half written.
    writeFileSync(
      `${this.settingsFile}.new`,
      JSON.stringify([...OFFLINE, { id: 'a2a-node', inject, config: row }, ...patch]),
    )
    renameSync(`${this.settingsFile}.new`, this.settingsFile)
  }

  #address(pattern: RegExp) {
    const address = [...this.process.stdout.matchAll(pattern)].at(-1)?.[1]
    if (!address) throw new Error(`dsh printed no ${pattern}:\n${this.process.output}`)
    return address
  }
}
