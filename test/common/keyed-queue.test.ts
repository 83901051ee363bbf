import { expect, test } from 'vitest'
import { KeyedQueue } from '../../src/common/keyed-queue.ts'

test('a job waits for earlier jobs of its own key only, and runs even if they fail', async () => {
  const queue = new KeyedQueue()
  const ran: string[] = []
  const note = (name: string) => async () => void ran.push(name)
  const first = Promise.withResolvers<void>()
  const failing = expect(queue.run('a', () => first.promise)).rejects.toThrow('no')
  void queue.run('a', note('second of a'))
  const settled = queue.settled().then(note('settled'))

  await queue.run('b', note('b'))
  expect(ran).toEqual(['b'])

  first.reject(new Error('no'))
  await Promise.all([failing, settled])
  expect(ran).toEqual(['b', 'second of a', 'settled'])
})
