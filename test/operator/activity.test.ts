import { expect, test } from 'vitest'
import { ActivityTally } from '../../src/operator/activity.ts'
import { newId } from '../../src/runtime/identity.ts'

const HOUR_MS = 3_600_000
const ended = (state, acceptedAt, at): any => ({ type: 'taskEnded', state, taskId: newId(acceptedAt), at })

test('the plot has the latency of completed tasks, and no gap where nothing happened', () => {
  const activity = new ActivityTally()
  for (const fact of [ended('completed', 0, 100), ended('completed', 0, 300), ended('rejected', 0, 60_000)]) {
    activity.record(fact)
  }
  expect(activity.samples(0, 60_000)).toMatchObject([
    { at: 0, completed: 2, meanLatencyMs: 200, maxLatencyMs: 300 },
    { at: 30_000, completed: 0, meanLatencyMs: null },
    { at: 60_000, failed: 1, meanLatencyMs: null },
  ])
})

test('the plot forgets what is older than an hour', () => {
  const activity = new ActivityTally()
  activity.record(ended('completed', 0, 100))
  const samples = activity.samples(0, 5 * HOUR_MS)
  expect(samples).toHaveLength(120)
  expect(samples.filter(({ completed }) => completed > 0)).toEqual([])
})
