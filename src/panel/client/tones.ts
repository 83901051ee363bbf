/** The colour of each state. Green is only for what is known to work. */
import type { TaskState } from '../../../machines/vocabulary.ts'
import type { A2aStatus, HubStatus, Status } from '../../operator/api.ts'

export type Tone = 'done' | 'ongoing' | 'warning' | 'error' | 'quiet'

export type AnyState =
  | TaskState
  | Status['state']
  | A2aStatus['state']
  | HubStatus['state']
  | 'retrying'
  | 'unknown'

export const TONES: Record<AnyState, Tone> = {
  submitted: 'quiet',
  working: 'ongoing',
  'input-required': 'warning',
  completed: 'done',
  failed: 'error',
  canceled: 'quiet',
  rejected: 'error',
  recovering: 'ongoing',
  refusing: 'error',
  running: 'done',
  draining: 'warning',
  degraded: 'error',
  stopping: 'warning',
  stopped: 'error',
  off: 'quiet',
  listening: 'done',
  misconfigured: 'error',
  waiting: 'ongoing',
  closed: 'quiet',
  connecting: 'ongoing',
  registering: 'ongoing',
  ready: 'done',
  backingOff: 'error',
  retrying: 'error',
  unknown: 'quiet',
}

/** A hub that never answers keeps the link `connecting` most of the time, which is trouble once a try has failed. */
export function hubStateOf({ state, problem }: HubStatus): AnyState {
  return problem && (state === 'connecting' || state === 'registering') ? 'retrying' : state
}
