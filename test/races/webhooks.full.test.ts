import { checkersFor } from './checkers/index.ts'
import type { Model } from './checkers/model.ts'
import { Run } from './simulation/run.ts'
import { testSchedules } from './simulation/suite.ts'
import { webhooks } from './webhooks/checker.ts'
import { MARKS, marksIn } from './webhooks/marks.ts'
import { WorldWithWebhooks } from './webhooks/world.ts'

testSchedules({
  file: 'webhooks.full.test.ts',
  size: [600, 40],
  soakSize: [10_000, 120],
  marks: MARKS,
  marksIn,
  start(setup) {
    const world = new WorldWithWebhooks(setup)
    const checkers = checkersFor(world)
    return new Run(world, [webhooks(checkers.at(-1) as Model), ...checkers]).begin()
  },
})
