import { expect, test } from 'vitest'
import { RefusedBodies } from '../../src/doors/a2a/gate/refused-bodies.ts'
import { Time } from '../races/simulation/time.ts'

const LARGE = 8_000_000

test('a caller whose large bodies keep being refused is slowed, and nobody else is', async () => {
  const time = new Time()
  const bodies = new RefusedBodies(time.clockOf('node'))
  const refuse = () => bodies.pace('flood', LARGE, () => Promise.reject(new Error('too many values')))
  const read = (principal: string, bytes: number) => bodies.pace(principal, bytes, async () => 'read')

  for (let count = 0; count < 6; count++) await expect(refuse()).rejects.toThrow('too many values')
  expect([await read('flood', 1000), await read('other', LARGE)]).toEqual(['read', 'read'])
  expect(time.timersOf('node')).toBe(0)

  const delayed = read('flood', LARGE)
  expect(time.untilNextTimer).toBe(1000)
  time.fireNextTimer()
  expect(await delayed).toBe('read')
})
