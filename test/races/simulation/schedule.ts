/** Generates random schedules, and shrinks one that fails to a short transcript. */
import * as fc from 'fast-check'
import { TROUBLES, type Move } from './events.ts'
import { KINDS } from './operations.ts'
import { AT_ONCE, Run } from './run.ts'
import type { Setup } from './world.ts'

const CHOICES = 2 ** 20
/** One move in this many is followed at once by the next. */
const AT_ONCE_ODDS = 8

export const schedules = (moves: number) =>
  fc.noShrink(
    fc.noBias(
      fc.record({
        setup: fc.record(
          {
            slow: fc.subarray(KINDS),
            hub: fc.constantFrom(false, false, true),
            maxConcurrentTasks: fc.constantFrom(1, 1, 2, 2, 3),
            maxLiveAgents: fc.constantFrom(1, 2, 4),
          },
          { noNullPrototype: true },
        ),
        troubles: fc.subarray([...TROUBLES]),
        choices: fc.array(fc.nat(CHOICES - 1), { minLength: moves, maxLength: moves }),
      }),
    ),
  )

type Schedule = ReturnType<typeof schedules> extends fc.Arbitrary<infer Value> ? Value : never

type Start = (setup: Setup) => Promise<Run>

/** Resolves to the run. If a check fails, the error holds the shortest transcript found that fails too. */
export async function runSchedule({ setup, troubles, choices }: Schedule, start: Start = Run.start) {
  const run = await start(setup)
  let moves: string[] | undefined
  try {
    for (const choice of choices) {
      const allowed = run.world.moves().filter(({ trouble }) => !trouble || troubles.includes(trouble))
      await run.make(pick(allowed, choice / CHOICES), { atOnce: choice % AT_ONCE_ODDS === 0 })
    }
    moves = namesOf(run)
    await run.settle()
    return run
  } catch (error) {
    await run.world.quiet()
    throw (
      (await shorten(start, setup, moves ?? namesOf(run))) ??
      new Error(`${(error as Error).message}\n\n${run.transcript()}\n`)
    )
  }
}

const namesOf = (run: Run) => run.made.map(({ name }) => name)

function pick(moves: Move[], fraction: number) {
  let left = fraction * moves.reduce((sum, { weight }) => sum + weight, 0)
  return moves.find(({ weight }) => (left -= weight) < 0) ?? moves.at(-1)!
}

/** Drops moves and kinds of slow call, for as long as the run still fails without them. */
async function shorten(start: Start, setup: Setup, moves: string[]): Promise<Error | undefined> {
  const error = await failureOf(start, setup, moves)
  if (!error) return undefined
  for (const [simpler, fewer] of simplifications(setup, moves)) {
    if (await failureOf(start, simpler, fewer)) return shorten(start, simpler, fewer)
  }
  return error
}

function* simplifications(setup: Setup, moves: string[]): Generator<[Setup, string[]]> {
  if (setup.hub) yield [{ ...setup, hub: false }, moves]
  for (const kind of setup.slow)
    yield [{ ...setup, slow: setup.slow.filter((other) => other !== kind) }, moves]
  for (const conversation of 'abcehn') {
    const others = moves.filter((move) => !new RegExp(`\\b${conversation}(\\d|'| &|$)`).test(move))
    if (others.length < moves.length) yield [setup, others]
  }
  for (let index = moves.length - 1; index >= 0; index--) yield [setup, moves.toSpliced(index, 1)]
  for (const [index, move] of moves.entries()) {
    if (move.endsWith(AT_ONCE)) yield [setup, moves.with(index, move.slice(0, -AT_ONCE.length))]
  }
}

async function failureOf(start: Start, setup: Setup, moves: string[]) {
  const run = await start(setup)
  try {
    for (const name of moves) await run.makeNamed(name)
    await run.settle()
  } catch (cause) {
    await run.world.quiet()
    return new Error(`${(cause as Error).message}\n\ngiven ${JSON.stringify(setup)}\n${run.transcript()}\n`)
  }
}
