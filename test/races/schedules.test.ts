import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { MARKS, marksIn } from './simulation/marks.ts'
import { runSchedule, schedules } from './simulation/schedule.ts'

const { SOAK, RACES_SEED, RACES_PATH } = process.env
const [count, moves] = SOAK ? [100_000, 120] : [10_000, 30]
/** Fixed unless soaking, so that a commit passes or fails for what it changed. */
const seed = Number(RACES_SEED ?? (SOAK ? Date.now() % 2 ** 31 : 1))

const replay = (path: string | number) =>
  `${SOAK ? 'SOAK=1 ' : ''}RACES_SEED=${seed} RACES_PATH=${path} npm run test:file -- test/races/schedules.test.ts`

test(
  `every rule holds in ${count} random schedules, and each named race happens`,
  { timeout: 0 },
  async () => {
    const hits = new Map(MARKS.map((mark) => [mark, 0]))
    let passed = 0
    const property = fc.asyncProperty(schedules(moves), async (schedule) => {
      const { world } = await runSchedule(schedule)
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
    for (const [mark, times] of hits) expect(times, mark).toBeGreaterThanOrEqual(5)
  },
)
