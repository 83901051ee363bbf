/** dsh as a child process. Its output passes through. */
import { once } from 'node:events'
import { createServer } from 'node:net'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { variable } from '../../config/overrides.ts'
import { exitCodeOf, spawnTethered } from './child.ts'
import { REPLICA_PATCH } from '../../common/package.ts'
import { writeLaunchPatch } from './launch.ts'
import { writeNoUiPatch } from './no-ui.ts'
import { PROFILE } from './profile.ts'
import { drainThenStop } from './stopping.ts'

const DEFAULT_UI_PORT = 3080

interface Launch {
  readonly script: string
  readonly home: string
  readonly cwd: string
  readonly env: NodeJS.ProcessEnv
  readonly profileDirectory: string
  readonly ui: boolean
  readonly uiPort: number | undefined
}

export async function launchDsh({ script, home, cwd, env, profileDirectory, ui, uiPort }: Launch) {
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
  const child = spawnTethered(process.execPath, args, { cwd, env, stdout: 'pipe' })
  const uiUrl = relay(child.stdout!)
  return {
    uiUrl: ui ? uiUrl : undefined,
    /** Resolves once dsh has loaded all its plugins. */
    loaded: new Promise<unknown>((resolve) => child.once('message', resolve)),
    exitCode: exitCodeOf(child, drainThenStop(child, home)),
    stop: () => child.kill('SIGTERM'),
  }
}

/** Prints every line, and resolves to the address that dsh gives for its UI. */
function relay(output: Readable): Promise<string> {
  return new Promise((resolve) => {
    createInterface(output).on('line', (line) => {
      console.log(line)
      const found = /^dsh web: (\S+)/.exec(line)?.[1]
      if (found) resolve(found)
    })
  })
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1')
  return once(server, 'listening').then(
    () => once(server.close(), 'close').then(() => true),
    () => false,
  )
}
