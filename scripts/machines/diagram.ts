/** From an XState machine to the boxes and arrows of one picture. */
import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from 'xstate'

export interface View {
  readonly machine: AnyStateMachine
  /** Left out, the picture is of the machine's outermost states. */
  readonly region?: string
  /** Paths within the region, from the top of the picture down. A state with children is one box. */
  readonly states: readonly string[]
  /** Where to draw the transitions that the region takes in any state. Left out, they are not drawn. */
  readonly anyStateAs?: string
  /** Events that belong to another picture. */
  readonly without?: readonly string[]
  /** If given, no other event is drawn. */
  readonly only?: readonly string[]
}

export interface Diagram {
  readonly boxes: readonly { name: string; description: string; isInitial: boolean }[]
  readonly arrows: readonly { from: string; to: string; labels: string[] }[]
}

/** Holds each transition that leads from one of the view's states to another. */
export function diagramOf({ machine, region, states, anyStateAs, without = [], only }: View): Diagram {
  const root: AnyStateNode = machine.getStateNodeById(regionId({ machine, region }))
  const names = new Map<AnyStateNode, string>(
    states.map((name) => [machine.getStateNodeById(`${root.id}.${name}`), name]),
  )
  const boxOf = (node?: AnyStateNode): string | undefined => node && (names.get(node) ?? boxOf(node.parent))

  const arrows = [...names].flatMap(([node, from]) => {
    const transitions = [
      ...transitionsWithin(node),
      ...inheritedBy(node, root),
      ...(from === anyStateAs ? transitionsOf(root) : []),
    ].filter(({ eventType }) => only?.includes(eventType) ?? !without.includes(eventType))
    const byTarget = Map.groupBy(transitions, ({ target }) => target?.[0] && boxOf(firstLeafOf(target[0])))
    return [...byTarget].flatMap(([to, taken]) =>
      to && to !== from ? [{ from, to, labels: [...new Set(taken.map(labelOf))] }] : [],
    )
  })
  const initial = boxOf(firstLeafOf(root))
  const boxes = [...names].map(([{ description = '' }, name]) => ({
    name,
    description,
    isInitial: name === initial,
  }))
  return { boxes, arrows }
}

export function regionId({ machine, region }: Pick<View, 'machine' | 'region'>): string {
  return region ? `${machine.id}.${region}` : machine.id
}

export function statesWithin(node: AnyStateNode): AnyStateNode[] {
  return Object.values(node.states).flatMap((child) => [child, ...statesWithin(child)])
}

export function transitionsWithin(node: AnyStateNode): AnyTransitionDefinition[] {
  return [node, ...statesWithin(node)].flatMap(transitionsOf)
}

/** The event and the guard, as the machine's file names them. */
export function labelOf({ eventType, guard }: AnyTransitionDefinition): string {
  const event = eventType
    .replace(/^xstate\.after\.([^.]+)\..*/, 'after $1')
    .replace(/^xstate\.(done|error)\..*/, '$1')
  if (guard !== undefined && typeof guard !== 'string') throw new Error(`a guard on "${event}" has no name`)
  return [event, guard && `[${guard}]`].filter(Boolean).join(' ')
}

function transitionsOf(node: AnyStateNode): AnyTransitionDefinition[] {
  return [...node.transitions.values(), node.always ?? []].flat()
}

/**
 * The transitions that a state inherits from its ancestors within the region, unless a nearer state takes the event.
 */
function inheritedBy(node: AnyStateNode, root: AnyStateNode): AnyTransitionDefinition[] {
  if (!node.parent || node.parent === root) return []
  const above = [...transitionsOf(node.parent), ...inheritedBy(node.parent, root)]
  return above.filter(({ eventType }) => !node.transitions.has(eventType))
}

function firstLeafOf(node: AnyStateNode): AnyStateNode {
  const [child] = node.initial.target
  return child ? firstLeafOf(child) : node
}
