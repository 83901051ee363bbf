import { afterEach, expect, test, vi } from 'vitest'
import { AuthFailures } from '../../src/doors/a2a/gate/auth-failures.ts'

const { delays } = vi.hoisted(() => ({ delays: [] as number[] }))
vi.mock('node:timers/promises', () => ({ setTimeout: async (ms: number) => void delays.push(ms) }))
afterEach(() => void vi.useRealTimers())

test('refusals wait longer as failures go on, and not at all after a quiet minute', async () => {
  vi.useFakeTimers({ toFake: ['performance'] })
  const warn = vi.fn()
  const failures = new AuthFailures({ warn } as never)
  for (let count = 0; count < 17; count++) await failures.note({})
  expect(delays.splice(0)).toEqual([100, 200, 400, 800, 1600, 2000, 2000])
  expect(warn.mock.calls.map(([, { inLastMinute }]) => inLastMinute)).toEqual([
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 16,
  ])

  vi.advanceTimersByTime(60_000)
  await failures.note({})
  expect([delays, failures.total]).toEqual([[], 18])
})
