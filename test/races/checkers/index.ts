import type { World } from '../simulation/world.ts'
import { approvals } from './approvals.ts'
import type { Checker } from './checker.ts'
import { continuations } from './continuations.ts'
import { drain } from './drain.ts'
import { endings } from './endings.ts'
import { erasure } from './erasure.ts'
import { fairness } from './fairness.ts'
import { handles } from './handles.ts'
import { health } from './health.ts'
import { hub } from './hub.ts'
import { implicitAnswers } from './implicit-answers.ts'
import { memory } from './memory.ts'
import { messages } from './messages.ts'
import { Model } from './model.ts'
import { replay } from './replay.ts'
import { settling } from './settling.ts'
import { slots } from './slots.ts'
import { subscribers } from './subscribers.ts'
import { usage } from './usage.ts'

export type { Checker }

const CHECKERS = [
  messages,
  endings,
  approvals,
  implicitAnswers,
  continuations,
  usage,
  slots,
  fairness,
  handles,
  memory,
  erasure,
  replay,
  subscribers,
  hub,
  health,
  drain,
  settling,
]

/** The reference model comes last, so a checker that is given an event sees the model as it was before that event. */
export function checkersFor(world: World): Checker[] {
  const model = new Model()
  return [...CHECKERS.map((checker) => checker(world, model)), model]
}
