import { MARKS, marksIn } from './replicas/marks.ts'
import { startCluster } from './replicas/run.ts'
import { testSchedules } from './simulation/suite.ts'

testSchedules({
  file: 'replicas.full.test.ts',
  size: [600, 50],
  soakSize: [5000, 100],
  marks: MARKS,
  marksIn,
  start: startCluster,
})
