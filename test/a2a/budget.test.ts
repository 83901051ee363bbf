/** The sums behind the door's limits on memory. */
import { setImmediate } from 'node:timers/promises'
import { fromJson, toBinary } from '@bufbuild/protobuf'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Overdrafts } from '../../src/doors/a2a/gate/overdrafts.ts'
import { RequestMemory, type Count } from '../../src/doors/a2a/gate/request-memory.ts'
import { scanMessage } from '../../src/doors/a2a/grpc/scan.ts'
import { SERVICES } from '../../src/doors/a2a/grpc/services.ts'
import { scanJson } from '../../src/doors/a2a/http/scan.ts'
import { Budget } from '../../src/runtime/admission/budget.ts'

const containersIn = (value: unknown): number =>
  typeof value === 'object' && value !== null
    ? Object.values(value).reduce((sum: number, item) => sum + containersIn(item), 1)
    : 0

function containersSeenBy(scan: (count: Count) => void) {
  let containers = 0
  scan((kind) => (containers += Number(kind === 'container')))
  return containers
}

test('a caller gets half of what the others leave, so a newcomer always has room', () => {
  const budget = new Budget(1000, 'bytes')
  const alice = budget.reserve('alice', 500)
  expect(() => alice.add(1)).toThrow('may together hold 500 bytes')
  expect(() => budget.reserve('bob', 251)).toThrow('250 bytes')
  budget.reserve('bob', 250)
  expect([budget.limitOf('carol'), budget.used]).toEqual([125, 750])
  alice.release()
  alice.release()
  expect(() => alice.add(1)).toThrow('has ended')
  expect([budget.limitOf('carol'), budget.used]).toEqual([375, 250])
})

test('replies that are owed and have no room are not refused, and are read one at a time for each caller', async () => {
  const budget = new Budget(1_000_000, 'bytes')
  const overdrafts = new Overdrafts()
  const read: string[] = []
  function request(principal: string, name: string) {
    const memory = new RequestMemory(budget, overdrafts, principal)
    memory.oweReply()
    void memory.reading(1_000_000, async () => read.push(name))
    return memory
  }
  const [stream, first, second] = ['stream', 'first', 'second'].map((name) => request('alice', name))
  const other = request('bob', 'other')
  await setImmediate()
  expect(read).toEqual(['stream', 'other'])

  stream.streaming(1_000_000)
  stream.snapshotSent()
  await setImmediate()
  expect(read).toEqual(['stream', 'other', 'first'])
  // The client knows its task by now, so a later event can be refused.
  await expect(stream.reading(1_000_000, async () => {})).rejects.toThrow('may together hold')

  first.release()
  await setImmediate()
  expect(read).toEqual(['stream', 'other', 'first', 'second'])
  for (const memory of [stream, second, other]) memory.release()
  expect(budget.used).toBe(0)
})

test("a JSON text's objects and lists are counted exactly, whatever its strings hold", async () => {
  const tricky = fc.string({ unit: fc.constantFrom('"', '\\', '{', '[', ',', 'a') })
  await fc.assert(
    fc.property(fc.jsonValue(), fc.dictionary(tricky, tricky), (...values) => {
      expect(containersSeenBy((count) => scanJson(JSON.stringify(values), count))).toBe(containersIn(values))
    }),
  )
})

test("a protobuf message's are too, and bytes that a decoder might read otherwise are refused", async () => {
  const type = SERVICES[0]!.descriptor.method.sendMessage!.input
  const encode = (data: any) => toBinary(type, fromJson(type, { message: { parts: [{ data }] } }))
  await fc.assert(
    fc.property(fc.array(fc.jsonValue()), (data) => {
      const [message, part] = [1, 1]
      expect(containersSeenBy((count) => scanMessage(encode(data), type, count))).toBe(
        message + part + containersIn(data),
      )
    }),
  )
  for (const bytes of [
    [0x12, 2, 0x0c, 0],
    [0x12, 1, 0],
    [0x12, 2, 0x0a, 5, 0, 0, 0, 0, 0],
  ]) {
    expect(() => scanMessage(Uint8Array.from(bytes), type, () => {})).toThrow()
  }
})
