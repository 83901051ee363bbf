/** The benchmark wires the node by hand and is not type-checked, so only this notices when that wiring breaks. */
import { expect, test } from 'vitest'
import { launch } from './launch.ts'

test("the benchmark's own server resumes a conversation whose agent it has evicted", async () => {
  await using server = await launch('ours', { row: { agent: { maxLiveAgents: 1 } } })
  const { contextId } = await server.send('First')
  await server.send('Another conversation')
  expect(await server.send('Second', { contextId })).toMatchObject({ contextId })
})

test("the benchmark's own server takes a task and answers the operator", async () => {
  await using server = await launch('ours')
  await server.send('How are you?')
  expect(await server.ask('operator', 'status', {})).toMatchObject({ tasks: { completed: 1 } })
})
