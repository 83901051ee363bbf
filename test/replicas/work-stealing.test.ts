import { setImmediate } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { Slots } from '../../src/runtime/admission/slots.ts'
import { WorkStealing } from '../../src/runtime/cluster/work-stealing.ts'

test('a replica that was full when it heard of a backlog asks as each slot comes free, until none is left', async () => {
  const slots = new Slots(1, () => Infinity)
  const backlog = ['first', 'second']
  const [asked, started]: [number[], string[]] = [[], []]
  const ask = async (_replica: string, count: number) => (asked.push(count), backlog.splice(0, count))
  const parts: any = {
    membership: { claims: 'claiming' },
    router: { direct: () => ask },
    adopt: async (subjects, start) => subjects.forEach(start),
  }
  const stealing = new WorkStealing(parts, {
    spareSlots: () => slots.spare,
    onSpareSlot: (listener) => slots.onSpare(listener),
    hasBacklog: () => false,
    release: async () => [],
    start: (subject: any) => (started.push(subject), slots.reserve(subject)),
  })
  const finish = (task: any) => (slots.unreserve(task), setImmediate())

  slots.reserve('own' as any)
  stealing.hearOfBacklog('full')
  await setImmediate()
  expect(asked).toEqual([])

  await finish('own')
  expect(started).toEqual(['first'])
  await finish('first')
  await finish('second')
  slots.reserve('own' as any)
  await finish('own')
  expect([started, asked]).toEqual([
    ['first', 'second'],
    [1, 1, 1],
  ])
})
