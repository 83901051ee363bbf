import { describe, expect, test } from 'vitest'
import { until } from '../support/wait.ts'
import { joinedDoor, startDoor } from './support/door.ts'
import { KEYS } from './support/hubs.ts'

const REPLY_TIMEOUT_MS = 8000

describe('the settings', () => {
  test('leave the door off without an id and a key', async () => {
    const node = await startDoor({ settings: { nodeId: null, nodeToken: null } })
    expect(node.status()).toMatchObject({ state: 'off', problem: undefined })
  })

  test.each([
    [{ nodeId: null }, 'SUNSET_NODE_ID'],
    [{ nodeToken: null }, 'SUNSET_NODE_TOKEN'],
  ])('%j are misconfigured, and the problem names %s', async (settings, name) => {
    const node = await startDoor({ settings })
    expect(node.status()).toMatchObject({ state: 'misconfigured', problem: expect.stringContaining(name) })
    expect(node.logged.join()).toContain(name)
    expect(node.network.attempts).toBe(0)
  })
})

describe('the link', () => {
  test('retries a wrong key for ever, with a delay that grows to 5 s, and logs the cause once', async () => {
    const node = await startDoor({ settings: { nodeToken: 'not-the-right-key' } })
    for (const longest of [250, 500, 1000, 2000, 4000, 5000, 5000, 5000]) {
      const delay = await node.skip(0, 5000)
      expect(delay).toBeLessThanOrEqual(5000)
      expect(delay).toBeGreaterThanOrEqual(longest / 2)
    }
    await node.reaches('backingOff')
    expect(node.status()).toMatchObject({
      problem: 'unknown node or wrong key',
      nextRetryAt: expect.any(Number),
    })
    expect(node.logged.filter((entry) => entry.includes('wrong key'))).toHaveLength(1)
    await expect.poll(node.network.open).toBe(0)
  })

  test('says why it cannot connect, and connects at once when it is told to', async () => {
    const node = await joinedDoor()
    node.network.cut()
    await until(() => node.status().problem?.startsWith('could not connect: '))
    node.network.mend()
    await node.reaches('backingOff')
    node.runtime.hub.reconnect()
    expect(node.status()).toMatchObject({ state: 'connecting', nextRetryAt: undefined })
    await node.reaches('ready')
    expect(node.status()).toMatchObject({ problem: undefined, lastHeartbeatAt: expect.any(Number) })

    await node.rejoined(() => node.runtime.hub.reconnect())
    await expect.poll(node.network.open).toBe(1)
    expect((await node.run('hello')).kind).toBe('completed')
  })

  test('gives up on silence, both in a heartbeat and in a connect, and frees each socket', async () => {
    const node = await joinedDoor()
    node.network.state = 'silent'
    await node.skip(30_000)
    await node.skip(REPLY_TIMEOUT_MS)
    expect(node.status()).toMatchObject({ state: 'backingOff', problem: 'the hub did not answer in time' })
    await until(() => node.network.attempts === 2)
    node.network.state = 'up'
    await node.skip(REPLY_TIMEOUT_MS)
    await node.reaches('ready')
    await expect.poll(node.network.open).toBe(1)
  })

  test.each(['ready', 'backingOff', 'connecting'])(
    'leaves no socket or timer if stopped while %s',
    async (state) => {
      const node = await joinedDoor()
      if (state !== 'ready') node.network.cut()
      if (state === 'connecting') node.network.state = 'silent'
      await node.reaches(state)
      await node.runtime.stop()
      expect(node.status().state).toBe('closed')
      expect([...node.timers]).toEqual([])
      await expect.poll(node.network.open, { timeout: 5000 }).toBe(0)
    },
  )
})

describe('a node that is stopping', () => {
  test('ignores an order to reconnect', async () => {
    const node = await joinedDoor()
    const stopping = node.runtime.stop()
    node.runtime.hub.reconnect()
    await stopping
    expect(node.status().state).toBe('closed')
  })
})

describe('a door', () => {
  test("sends A2A messages to another node, and hears that node's events", async () => {
    const node = await joinedDoor()
    await joinedDoor({ hub: node.hub, settings: { nodeId: '8', nodeToken: KEYS[8] } })
    const heard: any[] = []
    node.door.onTaskEvent((event) => heard.push(event))
    const send = (toNodeId: string, text: string) =>
      node.door.sendA2AMessage({
        toNodeId,
        correlationId: 'call',
        message: { messageId: 'm', parts: [{ text }] },
      })

    await send('8', `hello ${KEYS[7]}`)
    const end = await until(() => heard.find(({ kind }) => kind === 'completed'))
    expect(end.data).toMatchObject({ correlationId: 'call', finalResponse: 'hello [redacted]' })
    expect(JSON.stringify(node.hub.calls)).not.toContain(KEYS[7])
    await expect(send('9', 'hello')).rejects.toThrow('offline')
    await expect(send('8', 'x'.repeat(40_000))).rejects.toThrow('32768 bytes')
    node.network.cut()
    await node.reaches('backingOff')
    await expect(send('8', 'hello')).rejects.toThrow('not connected')
  })
})
