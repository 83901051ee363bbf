/** The first schedules of `schedules.full.test.ts`, which are too few for every named race to happen. */
import { testSchedules } from './simulation/suite.ts'

testSchedules({
  file: 'sample.test.ts',
  size: [500, 30],
  soakSize: [1000, 120],
  marks: [],
  marksIn: () => [],
})
