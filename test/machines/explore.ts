import type { AnyStateMachine, AnyTransitionDefinition } from 'xstate'
import { adjacencyMapToArray, getAdjacencyMap } from 'xstate/graph'
import { labelOf, transitionsWithin } from '../../scripts/machines/diagram.ts'

/** Walks a machine with `xstate/graph`, and keeps count of the transitions that no walk has taken. */
export function explorerOf(machine: AnyStateMachine) {
  const untaken = new Set<AnyTransitionDefinition>(transitionsWithin(machine.root))
  const noteTaken = (event: any) => event._transitions?.forEach((taken: any) => untaken.delete(taken))
  const watched = Object.create(machine)
  watched.transition = (snapshot: any, event: any, scope: any) => {
    const { unsubscribe } = scope.system.inspect(noteTaken)
    const next = machine.transition(snapshot, event, scope)
    unsubscribe()
    return next
  }
  return {
    edges: (options: Parameters<typeof getAdjacencyMap<any, any, any>>[1]) =>
      adjacencyMapToArray(getAdjacencyMap(watched, options)) as { state: any; event: any; nextState: any }[],
    untaken: () => [...untaken].map((transition) => `${transition.source.id}: ${labelOf(transition)}`),
  }
}
