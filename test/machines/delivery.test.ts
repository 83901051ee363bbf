import { describe, expect, test } from 'vitest'
import { initialTransition, transition } from 'xstate'
import {
  READ_AHEAD_BYTES,
  bytesOf,
  cursorOf,
  deliveryMachine,
  nextBody,
  type Outgoing,
} from '../../machines/delivery.ts'
import { explorerOf } from './explore.ts'

const NOW = 1000

function start(isPipelined: boolean) {
  const input = { isPipelined, backoff: { firstMs: 100, longestMs: 1000 }, now: () => NOW, random: () => 1 }
  return initialTransition(deliveryMachine, input)[0] as any
}

const eventTypesOf = ({ _nodes }: any): string[] => _nodes.flatMap(({ ownEvents }: any) => ownEvents)

/** A fact's messages, named like `2a`. */
function fact(seq: number, parts: number, { endsTask = false, ...fields }: any = {}): Outgoing[] {
  return Array.from({ length: parts }, (_, part) => ({
    body: `${seq}${'ab'[part]}`,
    bytes: 1,
    fact: { seq, part, isLastPart: part === parts - 1, endsTask },
    ...fields,
  }))
}

describe.each([true, false])('on every edge of the graph, with pipelining %s', (isPipelined) => {
  const FACTS = [fact(1, 1), fact(2, 2, { bytes: READ_AHEAD_BYTES }), fact(3, 1, { endsTask: true })]
  const explorer = explorerOf(deliveryMachine)

  /** What the journal, the receiver and the clock could say next. */
  function eventsOf(state: any, type: string): object[] {
    const { next, inFlight, failures } = state.context
    if (/done.*loading/.test(type)) return [false, true].map((done) => ({ output: { sentSeq: 0, done } }))
    if (/done.*reading/.test(type)) {
      const afterSeq = next.afterSeq + 1
      const messages = FACTS[next.afterSeq]!.slice(next.skip)
      const rest = afterSeq === FACTS.length ? 'nothingEver' : 'nothingYet'
      return [{ output: { messages, next: { afterSeq, skip: 0 }, rest } }]
    }
    if (type === 'taken') return inFlight > 0 ? [{}] : []
    if (type !== 'failed') return [{}]
    return inFlight === 0
      ? []
      : [{ failure: { isRejection: true } }, ...(failures < 1 ? [{ failure: {} }] : [])]
  }

  const nameOf = ({ value, context: { next, rest, queue, inFlight, failures, sentSeq, needsSaving } }: any) =>
    JSON.stringify([value, next, rest, queue.length, inFlight, failures, sentSeq, needsSaving])
  const edges = explorer.edges({
    fromState: start(isPipelined),
    events: (state) =>
      state.status === 'done'
        ? []
        : eventTypesOf(state).flatMap((type) => eventsOf(state, type).map((fields) => ({ type, ...fields }))),
    serializeState: nameOf,
  })
  const broken = (holds: (edge: (typeof edges)[number]) => boolean) =>
    edges.filter((edge) => !holds(edge)).map(({ state, event }) => `${nameOf(state)} ${event.type}`)

  test('every transition is taken', () => {
    expect(explorer.untaken()).toEqual(isPipelined ? [] : ['delivery.active.sender.sending: [maySendAhead]'])
  })

  test('the delivery can finish', () => {
    const before = Map.groupBy(edges, ({ nextState }) => nameOf(nextState))
    const ends = edges.filter(({ nextState }) => nextState.status === 'done')
    const canFinish = new Set(ends.map(({ nextState }) => nameOf(nextState)))
    for (const name of canFinish) for (const { state } of before.get(name) ?? []) canFinish.add(nameOf(state))
    expect(broken(({ state }) => canFinish.has(nameOf(state)))).toEqual([])
  })

  test('what is queued and what is still to be read are all that the cursor has not passed', () => {
    const isWhole = ({ queue, next, sentSeq }: any) => {
      const unread = FACTS.slice(next.afterSeq).flat().slice(next.skip)
      const left = [...queue, ...unread].map(({ body }) => body).join()
      const unsent = FACTS.slice(sentSeq).flat()
      return [unsent, sentSeq === 1 ? unsent.slice(1) : unsent].some(
        (all) => all.map(({ body }) => body).join() === left,
      )
    }
    expect(broken(({ nextState }) => isWhole(nextState.context))).toEqual([])
  })

  test('a delivery that backs off holds nothing heavy', () => {
    const isLight = (state: any) =>
      !state.matches({ active: { sender: 'backingOff' } }) || bytesOf(state.context.queue) < READ_AHEAD_BYTES
    expect(broken(({ nextState }) => isLight(nextState))).toEqual([])
  })

  test("a task's last message goes out only after all before it is taken and saved", () => {
    const isEnding = ({ context: { queue, inFlight } }: any) => queue[inFlight - 1]?.fact.endsTask === true
    const isInOrder = (state: any) =>
      state.context.sentSeq === 2 && state.matches({ active: { cursor: 'saved' } })
    expect(
      broken(({ state, nextState }) => isEnding(state) || !isEnding(nextState) || isInOrder(nextState)),
    ).toEqual([])
  })

  test('no more is in flight than the receiver takes', () => {
    expect(Math.max(...edges.map(({ nextState }) => nextState.context.inFlight))).toBe(isPipelined ? 3 : 1)
  })
})

/** A delivery that is told events, each given by a pattern that matches its type. */
function told(state: any) {
  const tell = (pattern: RegExp, fields?: object) => {
    const type = eventTypesOf(state).find((own) => pattern.test(own))!
    ;[state] = transition(deliveryMachine, state, { type, ...fields } as any)
  }
  return { tell, now: () => state }
}

/** A pipelined delivery that has read `messages`, and can be told what becomes of them. */
function having(messages: Outgoing[]) {
  const { tell, now } = told(start(true))
  tell(/done.*loading/, { output: { sentSeq: 0, done: false } })
  tell(/done.*reading/, { output: { messages, next: { afterSeq: 1, skip: 0 }, rest: 'nothingYet' } })
  return {
    tell,
    now,
    /** Fails the first message up to `times` times, and returns each form that was tried and the waits in between. */
    refuse(times: number, failureOf: (attempt: number) => object = () => ({})) {
      const story: unknown[] = []
      for (let attempt = 0; attempt < times && cursorOf(now().context).sentSeq === 0; attempt++) {
        story.push(nextBody({ ...now().context, inFlight: 0 }))
        tell(/^failed/, { failure: failureOf(attempt) })
        if (!now().matches({ active: { sender: 'backingOff' } })) return [...story, 'given up']
        story.push(now().context.retryDelayMs)
        tell(/after.retryDelay/)
      }
      return story
    },
  }
}

describe('a message that fails', () => {
  const UP_TO_MINIMAL = ['1a', 100, '1a', 200, '1a', 0, 'minimal']
  const withMinimal = (importance?: string) => having(fact(1, 1, { minimal: 'minimal', importance }))
  const othersAreTaken = (takenCount: number) => ({ takenCount })

  test('is tried at growing intervals, up to the longest', () => {
    const waits = having(fact(1, 1))
      .refuse(6)
      .filter((item) => typeof item === 'number')
    expect(waits).toEqual([100, 200, 400, 800, 1000, 1000])
  })

  test('is given up at once if it is rejected, or has expired', () => {
    expect(having(fact(1, 1)).refuse(9, () => ({ isRejection: true }))).toEqual(['1a', 'given up'])
    expect(having(fact(1, 1, { expiresAt: NOW })).refuse(9)).toEqual(['1a', 'given up'])
    expect(having(fact(1, 1, { expiresAt: NOW + 1 })).refuse(1)).toEqual(['1a', 100])
  })

  test('is given up after its minimal form', () => {
    expect(withMinimal().refuse(9)).toEqual([...UP_TO_MINIMAL, 'given up'])
  })

  test('and is vital is given up only by a receiver that takes others', () => {
    expect(withMinimal('vital').refuse(5)).toEqual([...UP_TO_MINIMAL, 800, '1a', 0])
    const noneIsTaken = () => ({ takenCount: 7 })
    expect(withMinimal('vital').refuse(9, noneIsTaken)).not.toContain('given up')
    expect(withMinimal('vital').refuse(5, othersAreTaken)).toEqual([...UP_TO_MINIMAL, 'given up'])
  })

  test('and is final is never given up', () => {
    expect(withMinimal('final').refuse(50, othersAreTaken)).not.toContain('given up')
  })
})

describe('the queue and the cursor', () => {
  const failed = { failure: {} }
  const read = (messages: Outgoing[], rest = 'nothingYet') => ({
    output: { messages, next: { afterSeq: 9, skip: 0 }, rest },
  })

  test('reading starts after the stored cursor', () => {
    const { tell, now } = told(start(true))
    tell(/done.*loading/, { output: { sentSeq: 4, done: false } })
    expect(now().context).toMatchObject({ sentSeq: 4, next: { afterSeq: 4, skip: 0 } })
  })

  test('reading pauses while the queue is full, and goes on once it is not', () => {
    const { tell, now } = having(fact(1, 1, { bytes: READ_AHEAD_BYTES }))
    tell(/^news/)
    expect(now().value.active.reader).toBe('waiting')
    tell(/^taken/)
    expect(now().value.active.reader).toBe('reading')
  })

  test('a fact that is stored during a read is read next', () => {
    const { tell, now } = having([])
    tell(/^news/)
    tell(/^news/)
    tell(/done.*reading/, read([]))
    expect(now().value.active.reader).toBe('reading')
  })

  test('a repeat is served by one read, even if that has to be retried', () => {
    const { tell, now } = having([])
    tell(/^repeat/)
    tell(/error.*reading/)
    tell(/after.journalRetry/)
    expect(now().context).toMatchObject({ isRepeating: true, journalFaults: 1 })
    tell(/done.*reading/, read([]))
    tell(/^news/)
    expect(now().context).toMatchObject({ isRepeating: false, journalFaults: 0 })
  })

  test('a large fact that fails is read again from the part that failed, and only that fact is', () => {
    const large = fact(2, 2, { bytes: READ_AHEAD_BYTES })
    const partly = having(large)
    partly.tell(/^taken/)
    partly.tell(/^failed/, failed)
    expect(partly.now().context).toMatchObject({ queue: [], next: { afterSeq: 1, skip: 1 }, rest: 'more' })

    const behind = having([...fact(1, 1), ...large])
    behind.tell(/^failed/, failed)
    expect(behind.now().context).toMatchObject({ queue: fact(1, 1), next: { afterSeq: 1, skip: 0 } })
  })

  test('large progress that fails is kept, since it cannot be read again', () => {
    const { tell, now } = having([{ body: 'step', bytes: READ_AHEAD_BYTES }])
    tell(/^failed/, failed)
    expect(now().context.queue).toHaveLength(1)
  })

  test("one message's failures do not count against the next", () => {
    const { tell, now } = having([...fact(1, 1), ...fact(2, 1)])
    tell(/^failed/, failed)
    tell(/after.retryDelay/)
    tell(/^taken/)
    expect(now().context).toMatchObject({ failures: 0, firstFailure: undefined })
  })

  test('the cursor is saved when it has moved, or is asked to be', () => {
    const { tell, now } = having(fact(1, 2))
    tell(/^taken/)
    expect(now().value.active.cursor).toBe('saved')
    tell(/^saveCursor/)
    expect(now().value.active.cursor).toBe('saving')
  })

  test('a delivery whose last message reports no fact is saved as done too', () => {
    const { tell, now } = having([])
    tell(/^news/)
    tell(/done.*reading/, read([{ body: 'again', bytes: 1 }], 'nothingEver'))
    tell(/^taken/)
    expect(now().value.active.cursor).toBe('saving')
  })

  test('a task whose last facts need no message is saved as done before the delivery finishes', () => {
    const { tell, now } = having([])
    tell(/^news/)
    tell(/done.*reading/, read([], 'nothingEver'))
    expect(now().value.active.cursor).toBe('saving')
    tell(/done.*saving/)
    expect(now().status).toBe('done')
  })
})
