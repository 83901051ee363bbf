import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { ownerOf } from '../../machines/vocabulary.ts'
import { predictRunOrder } from '../../src/runtime/admission/run-order.ts'
import { Slots } from '../../src/runtime/admission/slots.ts'
import { caller, openStore } from '../operator/support.ts'

test('the queue is listed with callers in turn, conversations in order, and tasks behind a question last', async () => {
  const { node, addTask } = await openStore()
  const add = (text: string, id: string, contextId: string, state = 'submitted') =>
    addTask({ text, from: caller(id), contextId, state })
  await add('asks', 'carol', 'c', 'input-required')
  await add('held', 'carol', 'c')
  await add('runs', 'alice', 'a', 'working')
  await add('follows', 'alice', 'a')
  await add('alice first', 'alice', 'x')
  await add('alice second', 'alice', 'y')
  await add('bob first', 'bob', 'b')
  const page = (filter = {}) => node.tasks({ states: ['submitted'], ...filter })
  const titles = async (filter = {}) => (await page(filter)).tasks.map(({ title }) => title)

  expect(await titles()).toEqual(['alice first', 'bob first', 'alice second', 'follows', 'held'])
  expect(await titles({ cursor: (await page({ limit: 3 })).next })).toEqual(['follows', 'held'])
  expect(await titles({ caller: 'alice' })).toEqual(['alice first', 'alice second', 'follows'])
  expect(await titles({ search: 'first' })).toEqual(['alice first', 'bob first'])
})

test('at any moment, the predicted order is the one in which the slots then start the tasks', async () => {
  const arrivals = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c'), fc.nat(2)), { maxLength: 20 })
  await fc.assert(
    fc.property(arrivals, fc.integer({ min: 1, max: 3 }), fc.nat(6), (sent, limit, endedBefore) => {
      const slots = new Slots(limit, ({ id }) => (id === 'c' ? 1 : Infinity))
      const open: any[] = []
      const running: any[] = []
      const started: string[] = []
      function ask(task) {
        const grant = () => (started.push(task.id), running.push(task), (task.state = 'working'))
        task.request = { taskId: task.id, caller: task.caller, hasRun: false, grant }
        slots.request(task.request)
      }
      function endOldest() {
        const task = running.shift()
        open.splice(open.indexOf(task), 1)
        slots.release(task.request)
        const next = open.find(({ conversation }) => conversation === task.conversation)
        if (next) ask(next)
      }
      for (const [n, [name, context]] of sent.entries()) {
        const from = caller(name)
        const task = { id: `t${10 + n}`, caller: from, owner: ownerOf(from), conversation: name + context }
        open.push(Object.assign(task, { state: 'submitted' }))
        if (open.find(({ conversation }) => conversation === task.conversation) === task) ask(task)
      }
      for (let n = 0; n < endedBefore && running.length > 0; n++) endOldest()

      const predicted = predictRunOrder(open, slots)
      started.length = 0
      while (running.length > 0) endOldest()
      expect(predicted).toEqual(started)
    }),
  )
})
