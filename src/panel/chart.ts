/** The conversation machine, cut down to what the panel draws. The build puts the result in the bundle. */
import type { AnyStateNode } from 'xstate'
import { conversationMachine } from '../../machines/conversation/machine.ts'

export interface ChartState {
  readonly name: string
  readonly description?: string
  readonly children: readonly ChartState[]
}

/** Stands for every transition from within one of a region's states into another. They are given by index. */
export interface Arrow {
  readonly from: number
  readonly to: number
}

export type Chart = Record<'task' | 'agent', { states: readonly ChartState[]; arrows: readonly Arrow[] }>

export function conversationChart(): Chart {
  const regions = childrenOf(conversationMachine.root).map((region) => [
    region.key,
    { states: outline(region).children, arrows: arrowsOf(childrenOf(region)) },
  ])
  return Object.fromEntries(regions) as Chart
}

function outline(node: AnyStateNode): ChartState {
  return { name: node.key, description: node.description, children: childrenOf(node).map(outline) }
}

function arrowsOf(states: readonly AnyStateNode[]): Arrow[] {
  return states.flatMap((state, from) => {
    const reached = targetsOf(state).map(({ path }) => states.findIndex(({ key }) => key === path[1]))
    return [...new Set(reached)].filter((to) => to !== from).map((to) => ({ from, to }))
  })
}

function targetsOf(node: AnyStateNode): AnyStateNode[] {
  const transitions = [...node.transitions.values(), node.always ?? []].flat()
  return [...transitions.flatMap(({ target }) => target ?? []), ...childrenOf(node).flatMap(targetsOf)]
}

function childrenOf(node: AnyStateNode): AnyStateNode[] {
  return Object.values(node.states)
}
