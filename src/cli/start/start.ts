/** `dsh-a2a-node start`, which is also `npm start`. */
import { mkdirSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { resolveDshHome } from '../../config/config.ts'
import { asPaths, variable } from '../../config/overrides.ts'
import { socketAddress } from '../../operator/control-directory.ts'
import { isAnswering } from '../../operator/socket.ts'
import { signOfNewerDsh } from '../newer-home.ts'
import { serveDemo } from './demo.ts'
import { launchDsh } from './dsh.ts'
import { ensureHost, HOST_PINS } from './host.ts'
import { awaitLaunch } from './launch.ts'
import { writePidFile } from './pid-file.ts'
import { prepareProfile } from './profile.ts'
import { welcome } from './welcome.ts'

export interface StartOptions {
  readonly home?: string
  readonly port?: number
  readonly ui: boolean
  readonly uiPort?: number
  readonly demo?: boolean
  readonly installOnly?: boolean
}

/** Resolves to the exit code once dsh has ended. */
export async function start(options: StartOptions): Promise<number> {
  const { port, ui, uiPort, installOnly } = options
  const script = await ensureHost()
  if (installOnly) return 0

  const home = resolveDshHome({ DSH_HOME: options.home ?? process.env.DSH_HOME })
  await assertNotRunning(home)
  await assertNotNewer(home)
  const settingsFile = prepareProfile(home, { ui: true })
  using _pidFile = writePidFile(home)
  const profileDirectory = dirname(settingsFile)
  const cwd = join(`${home}-workspaces`, 'default')
  mkdirSync(cwd, { recursive: true })

  const env = {
    ...process.env,
    ...absolutePaths(process.env),
    ...(port !== undefined && { A2A_NODE_PORT: String(port) }),
    DSH_HOME: home,
    // dsh runs in the workspace, but bindings to import from another plugin are in the user's current directory.
    A2A_NODE_LAUNCH_DIRECTORY: process.cwd(),
  }
  await using demo = await serveDemo(
    { directory: profileDirectory, dshHome: home },
    env,
    options.demo === true,
  )
  const dsh = await launchDsh({
    script,
    home,
    cwd,
    env: { ...env, ...demo.env },
    profileDirectory,
    ui,
    uiPort,
  })
  const waiting = new AbortController()
  const launch = awaitLaunch({ home, settingsFile, dshLoaded: dsh.loaded }, waiting.signal)
  const up = await Promise.race([Promise.all([launch, dsh.loaded]), dsh.exitCode])
  waiting.abort()
  if (typeof up === 'number') return up

  const [{ status, tokenFile, failures }, { uiPort: boundUiPort }] = up
  if (!status) {
    const [failure = ''] = failures
    dsh.stop()
    await dsh.exitCode
    throw new Error(failure.includes('EADDRINUSE') ? `${failure}. Choose another with --port.` : failure)
  }
  console.log(welcome({ status, uiPort: boundUiPort, tokenFile, settingsFile, demo }))
  return await dsh.exitCode
}

async function assertNotNewer(home: string): Promise<void> {
  const sign = await signOfNewerDsh(home)
  if (sign === undefined) return
  throw new Error(
    `${home} is the home of a newer dsh (${sign}), whose data dsh ${HOST_PINS['@deepseek-ai/dsh']} ` +
      'cannot read and might damage. Choose another with --home, such as --home ~/.dsh-a2a-node',
  )
}

/** A second dsh would write the same sessions, and preparing it would replace the first one's plugin files. */
async function assertNotRunning(home: string): Promise<void> {
  using socket = socketAddress(home)
  if (await isAnswering(socket.path)) {
    throw new Error(`a node is already running in ${home}. Stop it, or choose another home with --home.`)
  }
}

/** Resolves relative paths against the user's current directory, since dsh will run in the workspace. */
function absolutePaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const paths = ['SUNSET_CONFIG_FILE', 'SUNSET_WORKSPACE', 'SUNSET_WORKSPACE_ROOTS'].flatMap((name) => {
    const value = variable(env, name)
    return value ? [[name, asPaths(value).join(delimiter)] as const] : []
  })
  return Object.fromEntries(paths)
}
