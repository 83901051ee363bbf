/** Checks that a machine uses only the features of XState that the cache in `routes.ts` can reproduce. */
import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate'

/** The guards and actions whose calls the cache records, by name. */
interface Watched {
  readonly guards: object
  readonly actions: object
}

export function assertRoutable(machine: AnyStateMachine, watched: Watched): void {
  const isWatchedAction = (action: unknown) => typeof action === 'string' && action in watched.actions

  /**
   * `stateIn` depends only on the state, which is the cache's key. `and`, `or` and `not` are safe if their parts are.
   */
  function isWatchedGuard(guard: unknown): boolean {
    if (typeof guard === 'string')
      return guard in watched.guards || isWatchedGuard(machine.implementations.guards[guard])
    if (typeof guard !== 'function') return false
    if ('guards' in guard && Array.isArray(guard.guards)) return guard.guards.every(isWatchedGuard)
    return 'stateValue' in guard
  }

  function problemWith(state: AnyStateNode, isInitial: boolean): string | undefined {
    const transitions: AnyTransitionDefinition[] = [...state.transitions.values(), state.always ?? []].flat()
    const actions = [state, ...transitions].flatMap((owner) =>
      'entry' in owner ? [...owner.entry, ...owner.exit, ...owner.initial.actions] : owner.actions,
    )
    if (state.type === 'history' || state.type === 'final') return `is a ${state.type} state`
    if (state.invoke.length + state.after.length > 0) return 'uses invoke or after'
    if (isInitial && state.entry.length + state.initial.actions.length > 0)
      return 'has an entry action, which loading a conversation would skip'
    if (!actions.every(isWatchedAction)) return 'has an action that is not a named decision or effect'
    if (!transitions.every(({ guard }) => guard === undefined || isWatchedGuard(guard)))
      return 'has a guard that is not named in guards.ts'
    return undefined
  }

  function check(state: AnyStateNode, isInitial: boolean): void {
    const problem = problemWith(state, isInitial)
    if (problem) throw new Error(`the state ${state.id} ${problem}`)
    for (const child of Object.values(state.states))
      check(child, isInitial && (state.type === 'parallel' || state.initial.target[0] === child))
  }

  check(machine.root, true)
}
