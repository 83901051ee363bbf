/** A part that copies a live setting as it is built would ignore every later save. */
import { expect, test } from 'vitest'
import { systemClock as clock } from '../../src/common/clock.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { isLive } from '../../src/config/changes.ts'
import { loadConfig, runtimeSettingsOf } from '../../src/config/config.ts'
import { A2aDoor } from '../../src/doors/a2a/door.ts'
import { Limits } from '../../src/doors/a2a/limits.ts'
import { openHubDoor } from '../../src/doors/hub/open.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { cleanUp } from '../support/cleanup.ts'

test('no part reads a live setting as it is built, unless it is told of changes', async () => {
  const read = new Set<string>()
  /** `sections` are those that the object's keys may be from. */
  const traced = <Values extends object>(values: Values, ...sections: string[]) =>
    new Proxy(values, {
      get(target, key: string) {
        for (const section of sections) if (isLive(`${section}.${key}`)) read.add(`${section}.${key}`)
        return Reflect.get(target, key)
      },
    })
  const config = loadConfig(
    { server: { port: 0, grpcPort: 0 }, hub: { nodeId: 7, nodeToken: 'the-key' } },
    {},
  )
  const sections = Object.entries(config).map(([name, value]) => [
    name,
    value instanceof Object ? traced(value, name) : value,
  ])
  const parts = { clock, log: console, secrets: new Secrets() }

  const node = new Runtime({
    ...parts,
    settings: traced(runtimeSettingsOf(config), 'agent', 'limits'),
    agents: {} as never,
    openJournal: () => Promise.reject(new Error('it is never started')),
  })
  openHubDoor(traced({ ...config.hub, dshVersion: '0' }, 'hub'), { ...parts, node })
  const door = new A2aDoor({ ...parts, node, settings: Object.fromEntries(sections) })
  cleanUp(() => door.close())
  await door.open()

  // `Runtime.settingsChanged` reads these again.
  expect([...read].toSorted()).toEqual(['agent.maxConcurrentTasks', 'agent.maxLiveAgents'])
})

test('a raised limit frees a caller at once, and one that is held back is not forgotten among many', () => {
  const { limits: settings } = loadConfig({ limits: { maxMessageBytesPerDayPerCaller: 10 } }, {})
  const limits = new Limits(settings)
  const caller = (id: string) => ({ door: 'a2a', authenticated: true, id, access: 'workspace' }) as const
  const send = () => limits.countMessage(caller('alice'), { messageId: 'm', parts: [{ text: 'hello' }] })
  send()
  for (let subject = 0; subject < 3000; subject++) limits.countStream(caller(`subject ${subject}`))()
  expect(send).toThrow('10 bytes of messages a day')
  settings.maxMessageBytesPerDayPerCaller = 1000
  expect(send).not.toThrow()
})
