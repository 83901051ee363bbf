/**
 * A cache of XState's `transition()`, which spends most of its time working out which states to leave and enter. That
 * depends only on the state, the event's type and what each guard answers, so it is recorded the first time, as a
 * route. Afterwards the same guards and actions run in the same order, without the search. `routable.ts` refuses a
 * machine for which that would not hold.
 */
import { assign, transition, type SnapshotFrom } from 'xstate'
import { mapValues } from '../map-values.ts'
import { decisions } from './decisions.ts'
import { effects, type Effect } from './effects.ts'
import type { Context, Event, Args } from './events.ts'
import { guards } from './guards.ts'
import { conversationMachine } from './machine.ts'
import { assertRoutable } from './routable.ts'

assertRoutable(conversationMachine, { guards, actions: { ...decisions, ...effects } })

export type State = SnapshotFrom<typeof conversationMachine>['value']

export interface Transitioned {
  readonly value: State
  readonly context: Context
  readonly effects: readonly Effect[]
}

type Move =
  | { readonly kind: 'guard'; readonly run: (args: Args) => boolean }
  | { readonly kind: 'decision'; readonly run: (args: Args) => Partial<Context> }
  | { readonly kind: 'effect'; readonly run: (args: Args) => Effect }
  | { readonly kind: 'arrive'; readonly value: State }

/**
 * One move of a transition, and the moves known to follow it. A guard that fails leads to `otherwise`, all else to
 * `onward`.
 */
interface Route {
  move?: Move
  onward?: Route
  otherwise?: Route
}

const states = new Map<string, State>()
const routes = new Map<State, Partial<Record<Event['type'], Route>>>()

/** Returns the same object for equal state values, so that a state can be a key of `routes`. */
export function canonical(value: State): State {
  const name = JSON.stringify(value)
  if (!states.has(name)) states.set(name, value)
  return states.get(name) ?? value
}

/** As XState's `transition()`, by a recorded route if there is one. `from` must come from `canonical`. */
export function takeTransition(from: State, context: Context, event: Event): Transitioned {
  let byEvent = routes.get(from)
  if (!byEvent) routes.set(from, (byEvent = {}))
  const start = (byEvent[event.type] ??= {})
  const known = followRoute(start, context, event)
  if (known) return known
  recordRoute(start, from, context, event)
  const found = followRoute(start, context, event)
  if (!found) throw new Error('a guard gave two answers to one question')
  return found
}

/** Runs the recorded guards and actions. `undefined`: a guard has given an answer that no route records yet. */
function followRoute(start: Route, context: Context, event: Event): Transitioned | undefined {
  const asked: Effect[] = []
  // The decisions all change this one copy, which is cheaper than a copy for each.
  const args: Args = { context: { ...context }, event }
  let route: Route | undefined = start
  while (route?.move) {
    const move: Move = route.move
    if (move.kind === 'arrive') return { value: move.value, context: args.context, effects: asked }
    if (move.kind === 'decision') Object.assign(args.context, move.run(args))
    if (move.kind === 'effect') asked.push(move.run(args))
    route = move.kind === 'guard' && !move.run(args) ? route.otherwise : route.onward
  }
  return undefined
}

/** Lets XState take the transition, and notes each guard and action as it is reached. */
function recordRoute(start: Route, value: State, context: Context, event: Event): void {
  let route = start
  const note = (move: Move, passed: boolean) => {
    route.move = move
    route = passed ? (route.onward ??= {}) : (route.otherwise ??= {})
    return passed
  }
  const noting = (move: Move, change?: (args: Args) => Partial<Context>) =>
    assign<Context, Event, unknown, Event, never>((args) => {
      note(move, true)
      return change?.(args) ?? {}
    })
  const machine = conversationMachine.provide({
    // `transition()` also starts a scratch actor, whose guards are no part of the route.
    guards: mapValues(
      guards,
      (run) => (args: Args) => args.event === event && note({ kind: 'guard', run }, run(args)),
    ),
    actions: {
      ...mapValues(decisions, (run) => noting({ kind: 'decision', run }, run)),
      ...mapValues(effects, (run) => noting({ kind: 'effect', run })),
    },
  })
  const [after] = transition(machine, machine.resolveState({ value, context }), event)
  route.move = { kind: 'arrive', value: canonical(after.value) }
}
