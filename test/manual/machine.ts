/**
 * A reader's machine: a home directory, a clone, the command on the `PATH`, and at most one running node.
 * The hosts and absolute paths that the examples name are mapped to loopback servers and to directories of its own.
 */
import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { expect } from 'vitest'
import { manifest, packageRoot } from '../../src/common/package.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import {
  CLI,
  NODE_COMPILE_CACHE,
  runProgram,
  runToEnd,
  type Program,
  type Variables,
} from '../support/program.ts'
import { until } from '../support/wait.ts'
import { writeFiles } from '../workspaces/origin.ts'

export const GENERATED_TOKEN = 'the-generated-token'
export const NO_SETTINGS = '- id: a2a-node\n  config:\n'
const SAVE_ENDED = /"message":"(started|could not start|applied the|refused the saved settings).*/
/** Web search ignores the model's base URL, so it would leave the machine. */
const OFFLINE = '- { id: web-search-deepseek, disabled: true }\n'
const ABSOLUTE_PATHS = /(?<![\w./:~-])\/(srv|opt|backups|etc\/dsh)\//g
const OTHER_HOST = /\b(?:https?|postgres):\/\/(?![^/\s]*127\.0\.0\.1)\S+|\bgit@\S+|\b0\.0\.0\.0\b/

export class Machine {
  readonly root = temporaryDirectory()
  readonly home = join(this.root, 'home')
  /** Where the reader's terminal stands. */
  readonly clone = join(this.root, 'clone')
  /** What the examples say, and what stands for it here. The first that matches wins. */
  readonly standIns = new Map<string, string>()
  /** The variables that the reader has before a page begins. */
  env: Variables = {}
  readonly #shellState = join(this.root, 'shell-state')
  readonly #dshHomes = [join(this.home, '.dsh'), join(this.clone, '.local/dsh')]
  #node: { program: Program; dshHome: string; isShared: boolean } | undefined
  #settings = NO_SETTINGS

  constructor() {
    // There is no `prestart`, since a build would replace files that other tests are running.
    const { name, bin, scripts } = manifest as any
    writeFiles(this.clone, {
      'package.json': JSON.stringify({ name, bin, scripts: { start: scripts.start } }),
    })
    symlinkSync(join(packageRoot, 'lib'), join(this.clone, 'lib'))
    this.addCommand(name, `exec node '${CLI}' "$@"`)
    cleanUp(() => this.#node?.program.kill('SIGKILL'))
  }

  get isNodeRunning() {
    return this.#node?.program.running === true
  }

  addCommand(name: string, script: string) {
    mkdirSync(join(this.root, 'bin'), { recursive: true })
    writeFileSync(join(this.root, 'bin', name), `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  }

  /** The text with this machine's stand-ins. Throws if it would still reach another host. */
  localize(text: string): string {
    const local = [...this.standIns]
      .reduce((result, [from, to]) => result.replaceAll(from, to), text)
      .replaceAll(ABSOLUTE_PATHS, `${this.root}/$1/`)
    const [other] = OTHER_HOST.exec(local) ?? []
    if (other) throw new Error(`${other} has no stand-in on loopback. Add one to test/manual/scenes.ts`)
    return local
  }

  /** Pastes commands into the terminal, which keeps its variables and functions. Resolves to their output. */
  run(commands: string): Promise<string> {
    const keepState = `{ export -p; declare -f; } > '${this.#shellState}'`
    return runToEnd(...this.#shell(`${commands}\n${keepState}`))
  }

  /** Runs commands that end in a node, in a terminal of their own, after Ctrl-C in that of the last node. */
  async startNode(commands: string, { isShared = false } = {}) {
    await this.stopNode()
    const [command, args, options] = this.#shell(commands)
    const program = runProgram(command, args, { ...options, outlivesTest: true })
    const dshHome = this.#dshHomes[commands.includes('npm start') ? 1 : 0]!
    this.#node = { program, dshHome, isShared }
    await program.printed(/dsh-a2a-node is running/)
    await this.#expectSettingsInForce()
  }

  /** Starts the node that pages share, unless one is running. */
  async needNode() {
    if (!this.isNodeRunning) await this.startNode('dsh-a2a-node start --no-ui', { isShared: true })
  }

  async stopNode() {
    if (!this.isNodeRunning) return
    const { program } = this.#node!
    process.kill(-program.child.pid!, 'SIGINT')
    await program.exited
  }

  /** Waits for a node that an example has killed to be gone. */
  async nodeEnded() {
    await this.#node?.program.exited
  }

  /** Saves the profile's settings. A running node must put them in force, and so must the next one to start. */
  async save(settings: string) {
    if (settings === this.#settings) return
    const program = this.isNodeRunning ? this.#node!.program : undefined
    const seen = program?.stderr.length
    this.#writeSettings(settings)
    if (!program) return
    const [outcome] = await until(() => SAVE_ENDED.exec(program.stderr.slice(seen)))
    expect(outcome).toMatch(/^"message":"(started|applied the)/)
    await this.#expectSettingsInForce()
  }

  /** Takes back what a page has set up, but keeps the shared node and its data. */
  async reset() {
    if (!this.#node?.isShared) await this.stopNode()
    writeFileSync(this.#shellState, '')
    rmSync(join(this.home, '.dsh/cordis.patch.yml'), { force: true })
    await this.save(NO_SETTINGS)
  }

  /** Goes back to a home in which no node has run, and a fresh terminal. */
  async emptyHome() {
    await this.stopNode()
    rmSync(this.home, { recursive: true, force: true })
    writeFiles(this.root, { 'home/.dsh/a2a-node/token': GENERATED_TOKEN, 'shell-state': '' })
    this.#writeSettings(NO_SETTINGS)
  }

  async #expectSettingsInForce() {
    const status = await runToEnd(
      ...this.#shell(`dsh-a2a-node status --json --home '${this.#node!.dshHome}'`),
    )
    expect(JSON.parse(status)).toMatchObject({ state: 'running', settingsProblems: [] })
  }

  #writeSettings(settings: string) {
    this.#settings = settings
    for (const dshHome of this.#dshHomes) {
      const file = join(dshHome, 'profiles/a2a-node/cordis.patch.yml')
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(`${file}.new`, settings + OFFLINE)
      renameSync(`${file}.new`, file)
    }
  }

  #shell(commands: string): Parameters<typeof runProgram> {
    const script = `exec </dev/null; set -a\n${readFileSync(this.#shellState, 'utf8')}\nset -eo pipefail\n${commands}`
    const env = {
      HOME: this.home,
      PATH: [join(this.root, 'bin'), dirname(process.execPath), process.env.PATH].join(delimiter),
      NODE_COMPILE_CACHE,
      npm_config_offline: 'true',
      npm_config_update_notifier: 'false',
      ...this.env,
    }
    return ['bash', ['-c', script], { cwd: this.clone, env }]
  }
}
