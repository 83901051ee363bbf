/** `dsh-a2a-node start`, which is also `npm start`. */
import { mkdirSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { resolveDshHome } from '../../config/config.ts'
import { asPaths, variable } from '../../config/overrides.ts'
import { readOrCreate } from '../../config/token.ts'
import { serveDemoHub } from '../../demo/coordinator.ts'
import { demoScript } from '../../demo/demo-script.ts'
import { serveModel } from '../../demo/model-server.ts'
import { socketAddress } from '../../operator/control-directory.ts'
import { firstDispatch } from '../../operator/first-command.ts'
import { isAnswering } from '../../operator/socket.ts'
import { launchDsh } from './dsh.ts'
import { ensureHost } from './host.ts'
import { prepareProfile } from './profile.ts'
import { welcome } from './welcome.ts'

export interface StartOptions {
  readonly home?: string
  readonly port?: number
  readonly uiPort?: number
  readonly installOnly?: boolean
}

/** Resolves to the exit code once dsh has ended. */
export async function start({ home: chosenHome, port, uiPort, installOnly }: StartOptions): Promise<number> {
  const script = await ensureHost()
  if (installOnly) return 0

  const home = resolveDshHome({ DSH_HOME: chosenHome ?? process.env.DSH_HOME })
  await assertNotRunning(home)
  const settingsFile = prepareProfile(home, { ui: true })
  const workspace = join(`${home}-workspaces`, 'default')
  mkdirSync(workspace, { recursive: true })

  const hubTokenFile = join(home, 'a2a-node-local-hub.token')
  const hub = await serveDemoHub(readOrCreate(hubTokenFile))
  const model = variable(process.env, 'DEEPSEEK_API_KEY') ? undefined : await serveModel(demoScript)
  try {
    const env = {
      ...process.env,
      ...absolutePaths(process.env),
      ...(model && {
        DEEPSEEK_API_KEY: 'offline-demo',
        DEEPSEEK_BASE_URL: model.url,
        A2A_NODE_DEMO_MODEL: '1',
      }),
      ...(port !== undefined && { A2A_NODE_PORT: String(port) }),
      DSH_HOME: home,
      A2A_NODE_LOCAL_HUB_SECRET_URL: hub.secretUrl,
      // dsh runs in the workspace, but another plugin's bindings would lie where the user stands.
      A2A_NODE_LAUNCH_DIRECTORY: process.cwd(),
    }
    const dsh = await launchDsh({ script, cwd: workspace, env, uiPort })
    const up = await Promise.race([Promise.all([dsh.uiUrl, dsh.started]), dsh.exitCode])
    if (typeof up === 'number') return up

    const [uiUrl, { fields }] = up
    const failure = fields.error ?? fields.failures?.[0]
    if (failure !== undefined) {
      dsh.stop()
      await dsh.exitCode
      throw new Error(failure.includes('EADDRINUSE') ? `${failure}. Choose another with --port.` : failure)
    }
    const dispatch = fields.hubUrl === hub.url ? firstDispatch(hub.dispatchUrl, hubTokenFile) : undefined
    console.log(welcome({ ...fields, uiUrl, dispatch, settingsFile, demo: model !== undefined }))
    return await dsh.exitCode
  } finally {
    await model?.close()
    await hub.close()
  }
}

/** A second dsh would write the same sessions, and preparing it would replace the first one's plugin files. */
async function assertNotRunning(home: string): Promise<void> {
  using socket = socketAddress(home)
  if (await isAnswering(socket.path)) {
    throw new Error(`a node is already running in ${home}. Stop it, or choose another home with --home.`)
  }
}

/** dsh runs in the workspace, but the user meant these paths from where they stand. */
function absolutePaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const paths = ['SUNSET_CONFIG_FILE', 'SUNSET_WORKSPACE', 'SUNSET_WORKSPACE_ROOTS'].flatMap((name) => {
    const value = variable(env, name)
    return value ? [[name, asPaths(value).join(delimiter)] as const] : []
  })
  return Object.fromEntries(paths)
}
