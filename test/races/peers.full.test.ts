import { MARKS, marksIn } from './peers/marks.ts'
import { startWithPeer } from './peers/run.ts'
import { testSchedules } from './simulation/suite.ts'

testSchedules({
  file: 'peers.full.test.ts',
  size: [400, 50],
  soakSize: [10_000, 120],
  marks: MARKS,
  marksIn,
  start: startWithPeer,
})
