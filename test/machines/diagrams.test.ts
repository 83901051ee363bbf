import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { conversationMachine } from '../../machines/conversation/machine.ts'
import { deliveryMachine } from '../../machines/delivery.ts'
import { membershipMachine } from '../../machines/membership.ts'
import { peerCallMachine } from '../../machines/peer-call.ts'
import { runMachine } from '../../machines/run.ts'
import { supervisorMachine } from '../../machines/supervisor.ts'
import { regionId, statesWithin } from '../../scripts/machines/diagram.ts'
import { VIEWS } from '../../scripts/machines/views.ts'
import { diagramFiles } from '../../scripts/machines/write.ts'

test('the diagrams in the docs are those of the machines as they are', async () => {
  for (const [file, text] of await diagramFiles()) {
    expect(readFileSync(file, 'utf8') === text, `${file} is stale: run "npm run machines"`).toBe(true)
  }
})

describe.each([
  ['conversation/machine.ts', conversationMachine],
  ['run.ts', runMachine],
  ['supervisor.ts', supervisorMachine],
  ['delivery.ts', deliveryMachine],
  ['membership.ts', membershipMachine],
  ['peer-call.ts', peerCallMachine],
])('machines/%s', (file, machine) => {
  const states = statesWithin(machine.root)

  test('each state has a description', () => {
    expect(states.filter(({ description }) => !description).map(({ id }) => id)).toEqual([])
  })

  test('each innermost state is in a diagram', () => {
    const drawn = Object.values(VIEWS).flatMap((view) =>
      view.states.map((name) => `${regionId(view)}.${name}`),
    )
    const leaves = states.filter((state) => statesWithin(state).length === 0)
    expect(leaves.map(({ id }) => id).filter((id) => !drawn.includes(id))).toEqual([])
  })

  test('its config is a literal that an editor can read without any import', () => {
    const source = readFileSync(new URL(`../../machines/${file}`, import.meta.url), 'utf8')
    const [, literal] = /\.createMachine\((\{[^]*\})\)\n$/.exec(source)!
    // oxlint-disable-next-line typescript/no-implied-eval -- evaluating it with nothing in scope is the test
    const { context, ...config } = new Function(`return ${literal}`)()
    expect(structuredClone(config)).toEqual({ ...machine.config, context: undefined })
  })
})
