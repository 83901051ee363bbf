/** dsh as a child process. Its output passes through. */
import { once } from 'node:events'
import { createServer } from 'node:net'
import { availableParallelism } from 'node:os'
import { REPLICA_PATCH } from '../../common/package.ts'
import { variable } from '../../config/overrides.ts'
import type { LaunchReport } from '../../harness/compat/launch-report.ts'
import { exitCodeOf, spawnTethered } from './child.ts'
import { writeLaunchPatch } from './launch.ts'
import { writeNoUiPatch } from './no-ui.ts'
import { PROFILE } from './profile.ts'
import { drainThenStop } from './stopping.ts'

const DEFAULT_UI_PORT = 3080
const V8_HELPER_THREADS = 4
/**
 * On a small machine, V8's helper threads crowd out the thread that serves the callers in each garbage collection. This
 * flag leaves that thread a core.
 */
export const DSH_NODE_FLAGS = availableParallelism() <= V8_HELPER_THREADS ? ['--v8-pool-size=0'] : []

interface DshOptions {
  readonly script: string
  readonly home: string
  readonly cwd: string
  readonly env: NodeJS.ProcessEnv
  readonly profileDirectory: string
  readonly ui: boolean
  readonly uiPort: number | undefined
}

export async function launchDsh({ script, home, cwd, env, profileDirectory, ui, uiPort }: DshOptions) {
  const patches = [
    ...(variable(env, 'A2A_NODE_STORE_SECRET_URL') ? [REPLICA_PATCH] : []),
    writeLaunchPatch(profileDirectory),
    ...(ui ? [] : [writeNoUiPatch(script, profileDirectory)]),
  ]
  const args = [script, '--profile', PROFILE, ...patches.flatMap((patch) => ['--patch', patch])]
  if (ui)
    args.push(
      '--no-open',
      '--port',
      String(uiPort ?? ((await isFree(DEFAULT_UI_PORT)) ? DEFAULT_UI_PORT : 0)),
    )
  const child = spawnTethered(process.execPath, [...DSH_NODE_FLAGS, ...args], { cwd, env })
  return {
    /** Resolves once dsh has loaded all its plugins. */
    loaded: new Promise<LaunchReport>((resolve) => child.once('message', resolve)),
    exitCode: exitCodeOf(child, drainThenStop(child, home)),
    stop: () => child.kill('SIGTERM'),
  }
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1')
  return once(server, 'listening').then(
    () => once(server.close(), 'close').then(() => true),
    () => false,
  )
}
