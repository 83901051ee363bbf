/** Real dsh in a process of its own, with the built plugin or with the bare loop in its place. */
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { findPackage } from '../../src/common/package.ts'
import { DSH_NODE_FLAGS } from '../../src/cli/start/dsh.ts'
import { prepareProfile, PROFILE } from '../../src/cli/start/profile.ts'
import { CLIENT, connect } from './client.ts'
import { nextAnswer, PROFILING, scratchDirectory } from './launch.ts'

const OFFLINE = { id: 'web-search-deepseek', disabled: true }

interface ProcessOptions {
  /** Holds the home and the workspace, and is kept afterwards, so that a later process can go on with them. */
  root?: string
  nodeFlags?: string[]
  env?: object
}

function boot(stack: AsyncDisposableStack, modelUrl: string, patch: object[], options: ProcessOptions = {}) {
  const { root = stack.use(scratchDirectory()).path, nodeFlags = [], env } = options
  const [home, cwd] = [join(root, 'home'), join(root, 'workspace')]
  mkdirSync(cwd, { recursive: true })
  writeFileSync(prepareProfile(home, { ui: true }), JSON.stringify([OFFLINE, ...patch]))
  const child = fork(
    join(findPackage('@deepseek-ai/dsh')!, 'lib/bin.js'),
    ['--profile', PROFILE, '--no-open', '--port', '0'],
    {
      cwd,
      execArgv: [...DSH_NODE_FLAGS, ...PROFILING, ...nodeFlags],
      stdio: ['ignore', 'pipe', 'ignore', 'ipc'],
      env: {
        PATH: process.env.PATH,
        DSH_HOME: home,
        DSH_TELEMETRY_DISABLED: '1',
        DEEPSEEK_API_KEY: 'offline',
        DEEPSEEK_BASE_URL: modelUrl,
        ...env,
      },
    },
  )
  const exited = once(child, 'exit')
  stack.defer(async () => {
    child.kill()
    await exited
  })
  let output = ''
  child.stdout!.on('data', (text) => (output += text))
  const printed = async (pattern: RegExp) => {
    while (!pattern.test(output)) await once(child.stdout!, 'data', { signal: AbortSignal.timeout(300_000) })
    return pattern.exec(output)![1]!
  }
  // A plugin that answers questions first says that it is ready.
  const ready = new Promise((resolve) => child.once('message', resolve))
  const ask = (...question: unknown[]) => ready.then(() => (child.send(question), nextAnswer(child)))
  return { child, home, ask, exited, printed }
}

export async function launchNode(
  modelUrl: string,
  row: object = {},
  patch: object[] = [],
  options?: ProcessOptions,
) {
  await using stack = new AsyncDisposableStack()
  const config = { server: { port: 0 }, auth: { clients: [CLIENT] }, ...row }
  const { child, home, ask, exited, printed } = boot(
    stack,
    modelUrl,
    [{ id: 'a2a-node', config }, ...patch],
    options,
  )
  const client = stack.use(connect(await printed(/^dsh-a2a-node a2a: (\S+)/m)))
  const uiUrl = await printed(/^dsh web: (\S+)/m)
  const kept = stack.move()
  return {
    ...client,
    home,
    uiUrl,
    ask,
    exited,
    pid: child.pid!,
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  }
}

const pluginRow = (name: string) => ({
  insert: [{ id: name, name: join(import.meta.dirname, `servers/${name}.ts`) }],
})
const withGc = (options?: ProcessOptions) => ({ ...options, nodeFlags: ['--expose-gc'] })

export type ProbedNode = Awaited<ReturnType<typeof launchProbedNode>>

/** A node that `ask` can question about what it has used. See `servers/probe-dsh.ts`. */
export function launchProbedNode(modelUrl: string, row: object = {}, options?: ProcessOptions) {
  return launchNode(modelUrl, row, [pluginRow('probe-dsh')], withGc(options))
}

/** It has the plugin's storage row, unless `patch` turns that off. */
export async function launchBareLoop(modelUrl: string, patch: object[] = [], options?: ProcessOptions) {
  await using stack = new AsyncDisposableStack()
  const rows = [{ id: 'a2a-node', disabled: true }, pluginRow('bare-dsh'), ...patch]
  const { ask, printed } = boot(stack, modelUrl, rows, withGc(options))
  await printed(/^dsh web: (\S+)/m)
  const kept = stack.move()
  return { ask, [Symbol.asyncDispose]: () => kept.disposeAsync() }
}
