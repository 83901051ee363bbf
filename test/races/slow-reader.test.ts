import { expect, test } from 'vitest'
import { Run } from './simulation/run.ts'

test('a reader that falls far behind holds no task up, and still gets every fact once', async () => {
  const run = await Run.start({ slow: [] })
  const { node, store } = run.world
  await run.makeNamed('send to a')
  const task = (await store.truth.tasks.get(store.taskIds.get('a1')!))!
  const updates = node.runtime.follow(task)
  const first = updates.next()

  for (let count = 0; count < 100; count++) await run.makeNamed('a1 uses a tool')
  await run.makeNamed('a1 completes')
  const stored = await store.truth.tasks.facts(task.id, task.seq, 1000)
  expect(stored.at(-1)).toMatchObject({ type: 'taskEnded', state: 'completed' })
  expect(stored.length).toBeGreaterThan(200)

  const heard = [(await first).value!, ...(await Array.fromAsync(updates))]
  expect(heard.map(({ fact }) => fact.seq)).toEqual(stored.map(({ seq }) => seq))
})
