import { expect, test } from 'vitest'
import { LargeTransfers } from '../../src/doors/a2a/gate/large-transfers.ts'
import { Time } from '../races/simulation/time.ts'

const LARGE = 8_000_000

test('a caller whose large bodies keep being refused is slowed, and nobody else is', async () => {
  const time = new Time()
  const bodies = new LargeTransfers(time.clockOf('node'))
  const refuse = () => bodies.readBody('flood', LARGE, () => Promise.reject(new Error('too many values')))
  const read = (principal: string, bytes: number) => bodies.readBody(principal, bytes, async () => 'read')

  for (let count = 0; count < 6; count++) await expect(refuse()).rejects.toThrow('too many values')
  expect([await read('flood', 1000), await read('other', LARGE)]).toEqual(['read', 'read'])
  expect(time.timersOf('node')).toBe(0)

  const delayed = read('flood', LARGE)
  expect(time.untilNextTimer).toBe(1000)
  time.fireNextTimer()
  expect(await delayed).toBe('read')
})

test("a caller's large transfers are spaced out only while another caller is active", async () => {
  const time = new Time()
  const transfers = new LargeTransfers(time.clockOf('node'))
  const transfer = (principal: string, bytes: number) => {
    transfers.noteRequest(principal)
    return transfers.pace(principal, bytes)
  }

  for (let count = 0; count < 3; count++) await transfer('heavy', LARGE)
  await transfer('other', 1000)
  await transfer('heavy', LARGE)
  await Promise.all([transfer('heavy', 1000), transfer('other', LARGE)])
  expect(time.timersOf('node')).toBe(0)

  const delayed = Array.from({ length: 11 }, () => transfer('heavy', LARGE))
  const delays = delayed.map(() => {
    const delay = time.untilNextTimer
    time.fireNextTimer()
    return delay
  })
  await Promise.all(delayed)
  expect(delays).toEqual([...Array.from({ length: 10 }, () => 500), 0])

  time.clockOf('node').after(1, () => {})
  time.fireNextTimer()
  for (let count = 0; count < 3; count++) await transfer('heavy', LARGE)
  expect(time.timersOf('node')).toBe(0)
})
