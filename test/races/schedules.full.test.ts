import { MARKS, marksIn } from './simulation/marks.ts'
import { testSchedules } from './simulation/suite.ts'

testSchedules({
  file: 'schedules.full.test.ts',
  size: [10_000, 30],
  soakSize: [100_000, 120],
  marks: MARKS,
  marksIn,
})
