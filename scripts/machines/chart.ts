/** The panel's pictures of the conversation and supervisor machines, which the build puts into its bundle. */
import type { AnyStateMachine } from 'xstate'
import { conversationMachine } from '../../machines/conversation/machine.ts'
import { supervisorMachine } from '../../machines/supervisor.ts'
import type { Chart, Region } from '../../src/panel/client/conversation/chart.ts'
import { diagramOf } from './diagram.ts'

export const charts: Record<Region, Chart> = {
  task: chartOf(conversationMachine, 'task'),
  agent: chartOf(conversationMachine, 'agent'),
  node: chartOf(supervisorMachine, 'node'),
  drain: chartOf(supervisorMachine, 'drain'),
  hub: chartOf(supervisorMachine, 'hub'),
}

function chartOf(machine: AnyStateMachine, region: Region): Chart {
  const { states } = machine.getStateNodeById(`${machine.id}.${region}`)
  const names = Object.keys(states)
  const { arrows } = diagramOf({ machine, region, states: names })
  return {
    states: Object.values(states).map((state) => ({ name: state.key, children: Object.keys(state.states) })),
    arrows: arrows.map(({ from, to }) => ({ from: names.indexOf(from), to: names.indexOf(to) })),
  }
}
