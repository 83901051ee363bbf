/** One caller wants every slot, beside a second whose tasks must all complete. */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { beforeAll, expect, test } from 'vitest'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { bash } from './steps.ts'

const SLOTS = 4

let dsh: Dsh
let alice: Client
let owner: Client
let bystander: Client

const configOf = (agent: object = {}, ofAlice: object = {}) => ({
  agent,
  auth: { clients: [client('alice', ofAlice), client('owner', { access: 'full' }), BYSTANDER] },
})
const times = <Item>(length: number, make: () => Item) => Array.from({ length }, make)
const statesOf = (caller: Client, tasks: { id: string }[]) =>
  Promise.all(tasks.map(async ({ id }) => stateOf(await caller.get(id))))
const answersOf = (caller: Client, tasks: { id: string }[]) =>
  Promise.all(tasks.map(async ({ id }) => answerOf(await caller.settled(id))))

beforeAll(async () => {
  dsh = await startDsh({ env: SMALL_HEAP, config: configOf() })
  const as = (id: string) => dsh.client({ token: tokenOf(id) })
  ;[alice, owner, bystander] = await Promise.all([as('alice'), as('owner'), as(BYSTANDER.id)])
})

let inForce = configOf()

/** A save that changes nothing is never reported as applied. */
async function configure(agent?: object, ofAlice?: object) {
  const config = configOf(agent, ofAlice)
  if (!isDeepStrictEqual(config, inForce)) await dsh.save({ config })
  inForce = config
}

/** Turns of `caller` in every slot, which take step after step until the bystander has been served three times. */
async function inEverySlot(caller: Client, step: (done: number, isOver: boolean) => unknown) {
  await configure({ queueTimeoutMs: 0 })
  let isOver = false
  const prompts = times(SLOTS, marker)
  for (const prompt of prompts)
    dsh.model.on(prompt, ({ toolResults }) => step(toolResults.length, isOver) as never)
  const tasks = await Promise.all(prompts.map((prompt) => caller.submit(prompt)))
  await until(() => prompts.every((prompt) => dsh.model.requestsFor(prompt).length > 1))
  for (let round = 0; round < 3; round++) expect(stateOf(await bystander.send('hello'))).toBe('completed')
  expect(await statesOf(caller, tasks)).toEqual(times(SLOTS, () => 'working'))
  isOver = true
  expect(await answersOf(caller, tasks)).toEqual(times(SLOTS, () => 'done'))
  return prompts
}

test('long turns in every slot give way, and then go on from the very next step', async () => {
  const prompts = await inEverySlot(alice, (done, isOver) =>
    isOver ? 'done' : { tool: 'write', arguments: { file_path: marker(), content: `${done}` } },
  )
  for (const prompt of prompts) {
    const steps = dsh.model.requestsFor(prompt).map(({ toolResults }) => toolResults.length)
    expect(steps).toEqual([...steps.keys()])
  }
})

test('so do turns that have a job in the background, and so no checkpoint', async () => {
  const gate = join(dsh.workspace, marker())
  await inEverySlot(owner, (done, isOver) => {
    if (done === 0) return bash(`until [ -e ${gate} ]; do sleep 0.2; done`, { run_in_background: true })
    return isOver ? 'done' : bash(`sleep 0.2; echo ${done}`)
  })
  writeFileSync(gate, '')
})

test('a caller who keeps answering twelve agents takes turns with another', async () => {
  await configure()
  const prompt = marker()
  const questions = [{ id: 'more', question: 'More?' }]
  let isOver = false
  let answers = 0
  dsh.model.on(prompt, () => (isOver ? 'done' : { tool: 'ask_user_question', arguments: { questions } }))
  const converse = async () => {
    let task = await alice.send(prompt)
    for (; stateOf(task) === 'input-required'; answers++) task = await alice.send(prompt, { taskId: task.id })
    return stateOf(task)
  }
  const conversations = Promise.all(times(12, converse))
  await until(() => answers > 12)
  await besideBystander(dsh, () => until(() => answers > 60))
  isOver = true
  expect(await conversations).toEqual(times(12, () => 'completed'))
})

test("a client's own limit leaves the other slots free, and a save raises it at once", async () => {
  await configure({}, { maxConcurrentTasks: 1 })
  const holds = times(3, () => dsh.model.hold())
  const tasks = []
  for (const { prompt } of holds) tasks.push(await alice.submit(prompt))
  await besideBystander(dsh, holds[0]!.reached)
  expect(await statesOf(alice, tasks)).toEqual(['working', 'submitted', 'submitted'])

  await configure({}, { maxConcurrentTasks: 2 })
  await besideBystander(dsh, holds[1]!.reached)
  expect(await statesOf(alice, tasks)).toEqual(['working', 'working', 'submitted'])
  for (const { release } of holds) release()
  expect(await answersOf(alice, tasks)).toEqual(times(3, () => 'released'))
})

test('a queue timeout that is set holds for returnImmediately too', async () => {
  await configure({ maxConcurrentTasks: 1, queueTimeoutMs: 0 })
  const hold = dsh.model.hold()
  const running = await alice.submit(hold.prompt)
  const { id } = await alice.submit('hello')
  expect((await alice.settled(id)).metadata).toMatchObject({ errorCode: 'QUEUE_TIMEOUT' })
  hold.release()
  await alice.settled(running.id)
})

test('with none set, only a caller who waits on its reply behind its own tasks is rejected', async () => {
  await configure()
  const hold = dsh.model.hold()
  const tasks = await Promise.all(times(100, () => alice.submit(hold.prompt)))
  await besideBystander(dsh, async () => {
    expect((await alice.send('hello')).metadata).toMatchObject({ errorCode: 'QUEUE_TIMEOUT' })
    hold.release()
    for (const { id } of tasks) expect(stateOf(await alice.settled(id))).toBe('completed')
  })
})
