import { expect, test } from 'vitest'
import { createRepairs } from '../../src/operator/repairs.ts'
import { Run } from './simulation/run.ts'
import { database } from './simulation/store.ts'

const HOUR_MS = 3_600_000

test('a conversation that cannot be read is tried ever less often, is named, and holds up no other', async () => {
  const run = await Run.start({ slow: [] })
  const { world } = run
  for (const move of ['send to a', 'a1 asks a question', 'crash']) await run.makeNamed(move)
  const setSummary = (summary) =>
    database.read({ sql: 'update conversations set summary = ?', parameters: [summary] })
  const [{ summary }] = await database.read({ sql: 'select summary from conversations', parameters: [] })
  await setSummary('{"cut off')

  // The checkers take a logged fault that they did not cause for the runtime's own, so these moves go unchecked.
  const make = async (name) => {
    await world
      .moves()
      .find((move) => move.name === name)!
      .make()
    await world.quiet()
  }
  await make('start')
  while (world.time.elapsed < HOUR_MS) await make('wait')
  const faults = world.events.filter((event) => event.type === 'logged')
  expect(faults.length).toBeGreaterThan(5)
  expect(faults.length).toBeLessThan(20)

  await make('send to b')
  await make('b1 completes')
  expect(world.lastEnded).toBe('b1')
  const sessions = { check: async () => undefined }
  expect(await createRepairs(world.node.runtime, sessions).checkBindings({})).toMatchObject({
    checked: 2,
    broken: [{ conversationKey: world.keyOf.get('a'), isUnreadable: true }],
  })

  await setSummary(summary)
  while (world.openTasks.has('a1')) await make('wait')
  expect(world.lastEnded).toBe('a1')
})
