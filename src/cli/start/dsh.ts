/** dsh as a child process. Its output passes through, and tells the launcher when it is up. */
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { createInterface } from 'node:readline'
import type { Readable } from 'node:stream'
import { variable } from '../../config/overrides.ts'
import { exitCodeOf } from './child.ts'
import { REPLICA_PATCH } from '../../common/package.ts'
import { PROFILE } from './profile.ts'

const DEFAULT_UI_PORT = 3080

interface Launch {
  readonly script: string
  readonly cwd: string
  readonly env: NodeJS.ProcessEnv
  readonly uiPort: number | undefined
}

/** The log entry with which the plugin ends its start. */
interface StartEntry {
  readonly message: 'started' | 'could not start'
  readonly fields: {
    readonly error?: string
    /** Why the node takes no work. It keeps trying. */
    readonly problem?: string
    /** The parts that did not start, with their reasons. */
    readonly failures?: readonly string[]
    readonly a2aUrl?: string
    readonly hubUrl?: string
    readonly tokenFile?: string
  }
}

export async function launchDsh({ script, cwd, env, uiPort }: Launch) {
  const port = uiPort ?? ((await isFree(DEFAULT_UI_PORT)) ? DEFAULT_UI_PORT : 0)
  const patch = variable(env, 'A2A_NODE_STORE_SECRET_URL') ? ['--patch', REPLICA_PATCH] : []
  const args = [script, '--profile', PROFILE, ...patch, '--no-open', '--port', String(port)]
  const child = spawn(process.execPath, args, { cwd, env, stdio: ['ignore', 'pipe', 'pipe'] })
  return {
    uiUrl: relay(child.stdout, console.log, /^dsh web: (\S+)/),
    started: relay(child.stderr, console.error, /^(\{.*"message":"(?:started|could not start)".*)/).then(
      (line) => JSON.parse(line) as StartEntry,
    ),
    exitCode: exitCodeOf(child),
    stop: () => child.kill('SIGTERM'),
  }
}

/** Prints every line, and resolves to the first group of the first one that matches. */
function relay(output: Readable, print: (line: string) => void, pattern: RegExp): Promise<string> {
  return new Promise((resolve) => {
    createInterface(output).on('line', (line) => {
      print(line)
      const found = pattern.exec(line)?.[1]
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
