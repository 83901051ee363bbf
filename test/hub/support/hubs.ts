/** The two hubs that the contract runs on, behind one set of controls. */
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { LocalHub } from '../../../src/demo/local-hub.ts'
import { cleanUp, temporaryDirectory } from '../../support/cleanup.ts'
import { runProgram, runToEnd } from '../../support/program.ts'

export const KEYS = { 7: 'key-of-node-seven-5f2c91', 8: 'key-of-node-eight-b04e77' }

export interface TestHub {
  url: string
  /** Every call that it has taken, oldest first. */
  calls: { method: string; argument: any }[]
  /** Lost if the node is offline. */
  push(nodeId: string, method: string, argument: unknown): Promise<unknown>
  disconnect(nodeId: string): Promise<unknown>
  /** Answers the next calls whose JSON contains `text` with an error. */
  refuse(text: string, times: number): Promise<unknown>
}

export async function startLocalHub(): Promise<TestHub> {
  const refusals = new Map<string, number>()
  const hub = await LocalHub.start({
    keys: KEYS,
    screen(call) {
      for (const [text, times] of refusals) {
        if (times === 0 || !JSON.stringify(call).includes(text)) continue
        refusals.set(text, times - 1)
        throw new Error('refused for the test')
      }
    },
  })
  cleanUp(() => hub.close())
  const calls: TestHub['calls'] = []
  hub.onCall((call) => calls.push(call))
  return {
    url: hub.url,
    calls,
    push: async (...args) => hub.push(...args),
    disconnect: async (nodeId) => hub.disconnect(nodeId),
    refuse: async (text, times) => refusals.set(text, times),
  }
}

/** Builds the hub outside the checkout, and resolves to the function that starts one. */
export async function buildAspNetHub() {
  const { DOTNET_ROOT } = process.env
  const dotnet = DOTNET_ROOT ? join(DOTNET_ROOT, 'dotnet') : 'dotnet'
  const cwd = temporaryDirectory()
  const env = {
    DOTNET_CLI_HOME: cwd,
    DOTNET_CLI_TELEMETRY_OPTOUT: '1',
    DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: '1',
    DOTNET_GENERATE_ASPNET_CERTIFICATE: 'false',
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
  }
  cpSync(join(import.meta.dirname, 'aspnet'), cwd, { recursive: true })
  await runToEnd(dotnet, ['build', '--output', 'out', '--disable-build-servers'], { cwd, env }).catch(
    (cause) => {
      throw new Error('Could not build the hub. It needs the .NET SDK, on PATH or in DOTNET_ROOT.', { cause })
    },
  )

  return async (): Promise<TestHub> => {
    const hub = runProgram(dotnet, ['out/Hub.dll', JSON.stringify(KEYS)], { cwd, env })
    const calls: TestHub['calls'] = []
    const waiting: (() => void)[] = []
    createInterface(hub.child.stdout).on('line', (line) => {
      if (line === 'done') waiting.shift()!()
      else if (line.startsWith('{')) calls.push(JSON.parse(line))
    })
    const command = (fields: object) =>
      new Promise<void>((resolve) => {
        waiting.push(resolve)
        hub.child.stdin.write(`${JSON.stringify(fields)}\n`)
      })
    return {
      url: (await hub.printed(/listening on (\S+)\n/))[1]!,
      calls,
      push: (nodeId, method, argument) => command({ name: 'push', nodeId, method, argument }),
      disconnect: (nodeId) => command({ name: 'disconnect', nodeId }),
      refuse: (text, times) => command({ name: 'refuse', text, times }),
    }
  }
}
