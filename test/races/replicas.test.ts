import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { MARKS, marksIn } from './replicas/marks.ts'
import { startCluster } from './replicas/run.ts'
import { runSchedule, schedules } from './simulation/schedule.ts'

const { SOAK, RACES_SEED, RACES_PATH } = process.env
const [count, moves] = SOAK ? [5000, 100] : [600, 50]
const seed = Number(RACES_SEED ?? (SOAK ? Date.now() % 2 ** 31 : 1))

test(`among three replicas, every rule holds in ${count} random schedules`, { timeout: 0 }, async () => {
  const hits = new Map(MARKS.map((mark) => [mark, 0]))
  let passed = 0
  const property = fc.asyncProperty(schedules(moves), async (schedule) => {
    const { world } = await runSchedule(schedule, startCluster)
    for (const mark of marksIn(world.events)) hits.set(mark, hits.get(mark)! + 1)
    passed++
  })
  await fc
    .assert(property, { seed, path: RACES_PATH, numRuns: RACES_PATH ? 1 : count })
    .catch(({ cause }) => {
      throw new Error(
        `A schedule failed. Replay it with RACES_SEED=${seed} RACES_PATH=${RACES_PATH ?? passed}`,
        { cause },
      )
    })

  if (RACES_PATH) return
  if (SOAK || RACES_SEED) console.log({ seed, passed, ...Object.fromEntries(hits) })
  for (const [mark, times] of hits) expect(times, mark).toBeGreaterThanOrEqual(5)
})
