/** The door on a real runtime and journal, without dsh, on a clock whose waits can be cut short. */
import { openHubDoor } from '../../../src/doors/hub/open.ts'
import { openJournal } from '../../../src/journal/open.ts'
import { loadConfig, runtimeSettingsOf } from '../../../src/config/config.ts'
import { systemClock } from '../../../src/common/clock.ts'
import { Runtime } from '../../../src/runtime/runtime.ts'
import { Secrets } from '../../../src/common/secrets.ts'
import { textOf } from '../../../machines/vocabulary.ts'
import { cleanUp, temporaryDirectory } from '../../support/cleanup.ts'
import { until } from '../../support/wait.ts'
import { viewOf } from './cluster.ts'
import { KEYS, startLocalHub, type TestHub } from './hubs.ts'
import { startNetwork } from './network.ts'

interface Options {
  hub?: TestHub
  settings?: Record<string, any>
  home?: string
  /** The turn. Left out, it echoes the prompt. */
  act?: (prompt: string, turn: any) => string | Promise<string>
}

export async function startDoor({ settings, home = temporaryDirectory(), act, ...given }: Options = {}) {
  const hub = given.hub ?? (await startLocalHub())
  const network = await startNetwork(hub.url)
  const { isLocal, ...row } = { hubUrl: network.url, nodeId: '7', nodeToken: KEYS[7], ...settings } as any
  const config = loadConfig({ hub: row }, { DSH_HOME: home })
  const timers = new Set<{ ms: number; fire: () => void }>()
  const clock = {
    ...systemClock,
    after(ms: number, fire: () => void) {
      const timer = { ms, fire: () => (cancel(), fire()) }
      const clear = systemClock.after(ms, timer.fire)
      const cancel = () => (clear(), void timers.delete(timer))
      timers.add(timer)
      return cancel
    },
  }
  const logged: string[] = []
  const note = (...entry: unknown[]) => void logged.push(JSON.stringify(entry))
  const parts = {
    clock,
    log: { debug: note, info: note, warn: note, error: note },
    secrets: new Secrets([KEYS[7]]),
  }
  const place = async () => ({ cwd: home, presetId: null })
  const agent = {
    async run(prompt: any, turn: any) {
      const text = textOf(prompt.takeMessage())
      const answer = act ? await act(text, turn) : text
      return { kind: 'completed' as const, answer }
    },
    stop() {},
    flush: async () => 1,
    dispose: async () => {},
  }
  const runtime = new Runtime({
    ...parts,
    settings: runtimeSettingsOf(config),
    openJournal: () => openJournal(config),
    agents: { place, locate: place, open: async () => agent },
  })
  const { relay: door } = openHubDoor(
    { ...config.hub, dshVersion: 'test', isLocal },
    { ...parts, node: runtime },
  )
  cleanUp(() => runtime.stop())
  await runtime.start()

  const status = () => runtime.hub.status()
  return {
    ...viewOf(hub),
    network,
    home,
    runtime,
    door: door!,
    logged,
    timers,
    status,
    reaches: (state: string) => until(() => status().state === state),
    /** Fires the next timer that was set for between `least` and `most` ms, and resolves to its time. */
    async skip(least: number, most = least) {
      const timer = await until(() => [...timers].find(({ ms }) => ms >= least && ms <= most))
      timer.fire()
      return timer.ms
    },
  }
}

export async function joinedDoor(options?: Options) {
  const node = await startDoor(options)
  await node.reaches('ready')
  return node
}
