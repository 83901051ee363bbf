/** How deliveries share reads and memory. */
import { setImmediate as tick } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { Lanes } from '../../src/runtime/delivery/lanes.ts'
import { Time } from '../races/simulation/time.ts'

const MIB = 2 ** 20

function setUp() {
  const lanes = new Lanes(new Time().clockOf('node'))
  /** The lanes whose reads have begun, in order. */
  const begun: string[] = []
  const endings: (() => void)[] = []
  function read(name: string, signal = new AbortController().signal) {
    const work = () => new Promise<void>((end) => (begun.push(name), endings.push(end)))
    return lanes.inTurn(lanes.join(name), signal, work)
  }
  return { lanes, begun, read, endOldest: () => endings.shift()!() }
}

test("a caller's backlog is read a few at a time, and another caller does not wait for it", async () => {
  const { begun, read, endOldest } = setUp()
  for (let count = 0; count < 500; count++) void read('heavy')
  void read('light')
  await tick()
  expect(begun).toEqual(['heavy', 'heavy', 'light'])
  endOldest()
  await tick()
  expect(begun).toHaveLength(4)
})

test('a lane that holds its share of bytes reads no more until it lets some go', async () => {
  const { lanes, begun, read } = setUp()
  const lane = lanes.join('heavy')
  lanes.hold(lane, 8 * MIB)
  void read('heavy')
  void read('light')
  await tick()
  expect(begun).toEqual(['light'])
  lanes.hold(lane, -1)
  await tick()
  expect(begun).toEqual(['light', 'heavy'])
})

test('as many callers fill the room, those that hold nothing read on the longest', async () => {
  const { lanes, begun, read } = setUp()
  const fill = (from: number, to: number) => {
    for (let index = from; index < to; index++) lanes.hold(lanes.join(`caller ${index}`), MIB)
  }
  fill(0, 32)
  void read('caller 0')
  void read('newcomer')
  fill(32, 96)
  void read('latecomer')
  await tick()
  expect(begun).toEqual(['newcomer'])
})

test('a read that is aborted while it waits gives up its place', async () => {
  const { begun, read, endOldest } = setUp()
  const stop = new AbortController()
  const reads = [read('one'), read('one'), read('one', stop.signal)]
  stop.abort()
  await expect(reads[2]).rejects.toThrow('aborted')
  endOldest()
  await tick()
  expect(begun).toHaveLength(2)
})
