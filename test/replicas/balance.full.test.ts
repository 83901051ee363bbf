import { beforeAll, expect, test } from 'vitest'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import { marker } from '../support/model.ts'
import { startCluster, subscribe, type Cluster } from './cluster.ts'

let cluster: Cluster
let owner: Client

beforeAll(async () => {
  cluster = await startCluster(() => ({ agent: { maxConcurrentTasks: 1 } }))
  ;[owner] = await cluster.clients()
})

async function occupySlot() {
  const hold = cluster.model.hold()
  const { id } = await owner.submit(hold.prompt)
  await hold.reached()
  return () => (hold.release(), owner.settled(id))
}

test("an idle conversation's task runs on another replica while its owner is full, and remembers", async () => {
  const word = marker()
  const { contextId } = await owner.send(word)
  const release = await occupySlot()

  expect(answerOf(await owner.send('recall', { contextId }))).toBe(word)
  await release()
})

test('tasks that are all sent to one replica fill the others, and one more takes the first slot to come free', async () => {
  const releases = [await occupySlot(), await occupySlot(), await occupySlot()]
  const prompt = marker()
  const { id } = await owner.submit(prompt)
  const { lastStatus } = await subscribe(owner, id)
  expect(stateOf(await owner.get(id))).toBe('submitted')

  await releases.pop()!()

  expect(stateOf(await lastStatus)).toBe('completed')
  expect(cluster.model.requestsFor(prompt)).toHaveLength(1)
  for (const release of releases) expect(stateOf(await release())).toBe('completed')
})
