import { setImmediate } from 'node:timers/promises'
import { describe, expect, test, vi } from 'vitest'
import { RefusedBodies } from '../../src/doors/a2a/gate/refused-bodies.ts'
import { Pacing } from '../../src/runtime/admission/pacing.ts'
import { Turn } from '../../src/runtime/conversation/turn.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { systemClock } from '../../src/common/clock.ts'
import { openJournal } from '../../src/journal/open.ts'
import { Runtime } from '../../src/runtime/runtime.ts'
import { caller } from '../journal/contract-support.ts'
import { Time } from '../races/simulation/time.ts'
import { SETTINGS } from '../races/simulation/world.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'

const LARGE = 8_000_000

test('a caller whose large bodies keep being refused is slowed, and nobody else is', async () => {
  const time = new Time()
  const bodies = new RefusedBodies(time.clockOf('node'))
  const refuse = () => bodies.readBody('flood', LARGE, () => Promise.reject(new Error('too many values')))
  const read = (principal: string, bytes: number) => bodies.readBody(principal, bytes, async () => 'read')

  for (let count = 0; count < 6; count++) await expect(refuse()).rejects.toThrow('too many values')
  expect([await read('flood', 1000), await read('other', LARGE)]).toEqual(['read', 'read'])
  expect(time.timersOf('node')).toBe(0)

  const delayed = read('flood', LARGE)
  expect(time.untilNextTimer).toBe(1000)
  time.fireNextTimer()
  expect(await delayed).toBe('read')
})

test("a caller's large transfers are spaced out only while another caller is active", async () => {
  const time = new Time()
  const transfers = new Pacing(time.clockOf('node'))
  const transfer = (principal: string, bytes: number) => {
    transfers.noteRequest(principal)
    return transfers.pace(principal, bytes)
  }

  for (let count = 0; count < 3; count++) await transfer('heavy', LARGE)
  await transfer('other', 1000)
  await transfer('heavy', LARGE)
  await Promise.all([transfer('heavy', 1000), transfer('other', LARGE)])
  expect(time.timersOf('node')).toBe(0)

  const delayed = Array.from({ length: 11 }, () => transfer('heavy', LARGE))
  const delays = delayed.map(() => {
    const delay = time.untilNextTimer
    time.fireNextTimer()
    return delay
  })
  await Promise.all(delayed)
  expect(delays).toEqual([...Array.from({ length: 10 }, () => 500), 0])

  time.clockOf('node').after(1, () => {})
  time.fireNextTimer()
  for (let count = 0; count < 3; count++) await transfer('heavy', LARGE)
  expect(time.timersOf('node')).toBe(0)
})

test('a large message rests between two passes only while another caller is active', async () => {
  const time = new Time()
  const pacing = new Pacing(time.clockOf('node'))
  pacing.noteRequest('heavy')
  await pacing.rest('heavy', LARGE)
  pacing.noteRequest('other')
  await pacing.rest('heavy', 1000)
  expect(time.timersOf('node')).toBe(0)

  const rested = pacing.rest('heavy', LARGE)
  expect(time.untilNextTimer).toBe(100)
  time.fireNextTimer()
  await rested
})

test('a large message rests before its commit, and again before its agent reads it', async () => {
  const home = { dataDirectory: temporaryDirectory(), dshHome: temporaryDirectory() }
  const place = async () => ({ cwd: home.dshHome, presetId: null })
  const agent = {
    run: async () => ({ kind: 'completed', answer: 'done' }),
    flush: async () => 1,
    dispose: async () => {},
  }
  const runtime = new Runtime({
    settings: SETTINGS,
    openJournal: () => openJournal(home),
    agents: { place, locate: place, open: async () => agent } as never,
    clock: systemClock,
    log: { debug() {}, info() {}, warn() {}, error() {} },
    secrets: new Secrets(),
  })
  cleanUp(() => runtime.stop())
  await runtime.start()
  const rests: unknown[] = []
  vi.spyOn(runtime.pacing, 'rest').mockImplementation(async (principal) => {
    rests.push([principal, (await runtime.journal.conversations.withOpenTasks()).length])
  })

  const message = { messageId: 'large', parts: [{ text: 'x'.repeat(300_000) }] }
  await runtime.settled((await runtime.submit({ caller, message })).task)
  expect(rests).toEqual([
    ['a2a:alice', 0],
    ['a2a:alice', 1],
  ])
})

test('a flood of queries is spaced out only on a busy node with another caller, and holds back no other', () => {
  const time = new Time()
  let load = 1
  const pacing = new Pacing(time.clockOf('node'), () => load)
  const waitingAfter = (principal: string, queries: number) => {
    pacing.noteRequest(principal)
    for (let count = 0; count < queries; count++) void pacing.paceQuery(principal)
    return time.timersOf('node')
  }

  expect(waitingAfter('flood', 1000)).toBe(0)
  expect(waitingAfter('other', 100)).toBe(0)
  load = 0.2
  expect(waitingAfter('flood', 1000)).toBe(0)
  load = 1
  expect(waitingAfter('flood', 111)).toBe(10)
  expect(time.untilNextTimer).toBe(2)
  expect(waitingAfter('other', 1)).toBe(10)
})

function chargedTurn() {
  const time = new Time()
  const payment = Promise.withResolvers<void>()
  const reports: string[] = []
  const slot = { isWanted: false }
  const drain = { hasBegun: false }
  const turn: Turn = new Turn({
    clock: time.clockOf('node'),
    secrets: new Secrets(),
    pace: async (bytes: number) => bytes === LARGE && payment.promise,
    isSlotWanted: () => slot.isWanted,
    isDraining: () => drain.hasBegun,
    async report({ type, waitId, isSlotWanted }: any) {
      reports.push(type === 'slotWanted' || isSlotWanted ? 'gave way' : type)
      slot.isWanted = false
      turn.continue(waitId)
    },
  } as any)
  turn.charge(LARGE)
  turn.charge(1000)
  async function isWaiting() {
    await setImmediate()
    if (time.timersOf('node') > 0) time.fireNextTimer()
    await setImmediate()
    return time.timersOf('node') > 0
  }
  return { turn, slot, drain, reports, isWaiting, pay: payment.resolve }
}

describe.each(['checkpoint', 'giveWay', 'keepPace'] as const)("a turn's %s", (hold) => {
  test.each(['paid', 'stopped', 'drained'])('waits for each of its charges until it is %s', async (end) => {
    const { turn, drain, isWaiting, pay } = chargedTurn()
    const held = turn[hold]()
    expect(await isWaiting()).toBe(true)

    if (end === 'paid') pay()
    else if (end === 'stopped') turn.close()
    else drain.hasBegun = true
    expect(await isWaiting()).toBe(false)
    await held
  })
})

test('a turn does not wait inside a step on a slot that is wanted', async () => {
  const { turn, slot, isWaiting } = chargedTurn()
  void turn.keepPace()
  expect(await isWaiting()).toBe(true)
  slot.isWanted = true
  expect(await isWaiting()).toBe(false)
})

describe.each(['checkpoint', 'giveWay'] as const)("before a model call, a turn's %s", (hold) => {
  test('gives up a slot that is wanted meanwhile, and goes on waiting once it has one again', async () => {
    const { turn, slot, reports, isWaiting } = chargedTurn()
    void turn[hold]()
    expect(await isWaiting()).toBe(true)
    expect(reports).not.toContain('gave way')

    slot.isWanted = true
    expect(await isWaiting()).toBe(true)
    expect(reports).toContain('gave way')
    expect(await isWaiting()).toBe(true)
  })
})
