import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import type { Event } from './events.ts'
import { runSchedule, schedules } from './schedule.ts'

const { SOAK, RACES_SEED, RACES_PATH, RACES_COUNT } = process.env
/** The seed is fixed except in a soak, so that an ordinary test run gives the same result each time. */
const seed = Number(RACES_SEED ?? (SOAK ? Date.now() % 2 ** 31 : 1))

interface Suite {
  file: string
  size: [count: number, moves: number]
  soakSize: [count: number, moves: number]
  marks: readonly string[]
  marksIn(events: Event[]): Iterable<string>
  start?: Parameters<typeof runSchedule>[1]
}

export function testSchedules({ file, size, soakSize, marks, marksIn, start }: Suite) {
  const [usualCount, moves] = SOAK ? soakSize : size
  const count = Number(RACES_COUNT ?? usualCount)
  const replay = (path: string | number) =>
    `${SOAK ? 'SOAK=1 ' : ''}RACES_SEED=${seed} RACES_PATH=${path} npm run test:file -- test/races/${file}`

  test(
    `every rule holds in ${count} random schedules, and each named race happens`,
    { timeout: 0 },
    async () => {
      const hits = new Map(marks.map((mark) => [mark, 0]))
      let passed = 0
      const property = fc.asyncProperty(schedules(moves), async (schedule) => {
        const { world } = await runSchedule(schedule, start)
        for (const mark of marksIn(world.events)) hits.set(mark, hits.get(mark)! + 1)
        passed++
      })

      await fc
        .assert(property, { seed, path: RACES_PATH, numRuns: RACES_PATH ? 1 : count })
        .catch(({ cause }) => {
          throw new Error(`A schedule failed. Replay it with:\n  ${replay(RACES_PATH ?? passed)}`, { cause })
        })

      if (RACES_PATH) return
      if (SOAK || RACES_SEED) console.log({ seed, passed, ...Object.fromEntries(hits) })
      expect(passed).toBe(count)
      if (count < usualCount) return
      for (const [mark, times] of hits) expect(times, mark).toBeGreaterThanOrEqual(5)
    },
  )
}
