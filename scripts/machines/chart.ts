/** The panel's picture of the conversation machine, which the build puts into its bundle. */
import type { AnyStateNode } from 'xstate'
import { conversationMachine as machine } from '../../machines/conversation/machine.ts'
import type { Chart, ChartState } from '../../src/panel/client/conversation/chart.ts'
import { diagramOf } from './diagram.ts'

export const conversationChart: Chart = { task: chartOf('task'), agent: chartOf('agent') }

function chartOf(region: keyof Chart) {
  const states = outline(machine.getStateNodeById(`${machine.id}.${region}`)).children
  const names = states.map(({ name }) => name)
  const { arrows } = diagramOf({ machine, region, states: names })
  return {
    states,
    arrows: arrows.map(({ from, to }) => ({ from: names.indexOf(from), to: names.indexOf(to) })),
  }
}

function outline({ key, description, states }: AnyStateNode): ChartState {
  return { name: key, description, children: Object.values(states).map(outline) }
}
