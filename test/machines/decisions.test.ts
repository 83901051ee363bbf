/** What the conversation machine stores, one short story at a time. `conversation.test.ts` walks its whole graph. */
import { describe, expect, test } from 'vitest'
import { emptyConversation } from '../../machines/conversation.ts'
import { decide, load } from '../../machines/conversation/decide.ts'
import { NO_PROGRESS, NODE_RESTARTED } from '../../machines/failures.ts'
import { binding, caller, message, text } from './samples.ts'

const rules = { turnTimeoutMs: 9000, inputTimeoutMs: 8000, idleTtlMs: 7000, maxQueuedTasksPerConversation: 2 }
const request = { kind: 'approval', id: 'approval', toolName: 'bash' }
const usage = { inputTokens: 1, outputTokens: 2, cacheReadTokens: 0, reasoningTokens: 0 }
const START = ['slotGranted', 'agentOpened']

const submit = (taskId: string) => ({
  type: 'submit',
  task: { taskId, contextId: 'context', caller, title: '', queueTimeoutMs: 6000 },
  message,
  binding,
})
const reply = (said: string, requestId?: string) => ({
  type: 'answer',
  taskId: 't1',
  message: { ...message, parts: [{ text: said }] },
  requestId,
})
const turnEnded = (kind: string) => ({ type: 'turnEnded', end: { outcome: { kind }, closingText: text } })

/** A recovered conversation. Its clock stands still unless an event brings a later `at`. */
function story(...opening: (string | object)[]) {
  let now = 0
  const told = {
    snapshot: load(emptyConversation('key' as any), rules),
    /** The facts and effects of the latest event. */
    facts: [] as readonly any[],
    effects: [] as readonly any[],
    get conversation() {
      return told.snapshot.context.conversation
    },
    get task() {
      return told.conversation.tasks[0]!
    },
    tell(...events: (string | object)[]) {
      for (const each of events) {
        const event: any = typeof each === 'string' ? { type: each } : each
        now = event.at ?? now
        Object.assign(told, decide(told.snapshot, { ...event, at: now, elapsed: now }))
      }
      return told
    },
    crash() {
      told.snapshot = load(told.conversation, rules)
      return told.tell('recover')
    },
  }
  return told.tell('recover', ...opening)
}

const working = () => story(submit('t1'), ...START)

describe('the time that a task has worked', () => {
  test.each([
    { type: 'stepFinished', historyLength: 1 },
    { type: 'checkpoint', isSlotWanted: true },
    turnEnded('interrupted'),
  ])('is stored at $type', (event) => {
    expect(working().tell({ ...event, at: 500 }).task.workedMs).toBe(500)
  })
})

test('a task counts as queued from its acceptance or its answer until it works', () => {
  expect(working().task.queuedAt).toBeUndefined()
  const answered = working().tell({ type: 'approvalRequested', request }, { ...reply('yes'), at: 500 })
  expect(answered.task.queuedAt).toBe(500)
})

test("a task's tokens add up", () => {
  const spent = { type: 'usageSpent', taskId: 't1', caller, usage }
  expect(working().tell(spent, spent).task.usage).toMatchObject({ inputTokens: 2, outputTokens: 4 })
})

describe('a task that is interrupted', () => {
  test('counts once, however often the node restarts before it goes on', () => {
    expect(working().crash().crash().task.interruptions).toBe(1)
  })

  test('fails after three continuations with no progress', () => {
    const told = working()
    for (let count = 0; count < 3; count++) told.crash().tell(...START)
    expect(told.crash().facts).toContainEqual(expect.objectContaining({ failure: NO_PROGRESS }))
  })

  test('fails at once if journal format 1 stored no id for its prompt', () => {
    const told = working()
    Object.assign(told.task, { promptId: undefined })
    expect(told.crash().facts).toContainEqual(expect.objectContaining({ failure: NODE_RESTARTED }))
  })

  test('has made progress once it asks for input', () => {
    const asked = working()
      .crash()
      .tell(...START, { type: 'approvalRequested', request })
    expect(asked.task.interruptions).toBe(0)
  })

  test('withdraws an approval that only the lost turn could have used', () => {
    const told = working().tell({ type: 'approvalRequested', request })
    expect(told.task.isActing).toBe(true)
    expect(told.crash().facts.map(({ type }) => type)).toEqual(['turnInterrupted', 'inputResolved'])
  })
})

describe('a call that was held for approval', () => {
  const approved = () => working().tell({ type: 'approvalRequested', request, callSeq: 7 }, reply('yes'))

  test('is no longer held once its own turn has gone on to run it', () => {
    const told = approved().tell('slotGranted')
    expect(told.facts).toEqual([expect.not.objectContaining({ promptId: expect.anything() })])
    expect(told.task.heldCall).toBeUndefined()
  })

  test('is not the call that a later approval is about', () => {
    const told = approved()
      .crash()
      .tell(...START, { type: 'approvalRequested', request }, reply('yes'))
    expect(told.task.heldCall).toBeUndefined()
  })

  test('stays held in a new turn, until that has finished a step', () => {
    const told = approved()
      .crash()
      .tell(...START)
    expect(told.task.heldCall).toEqual({ seq: 7, granted: true })
    expect(told.tell({ type: 'stepFinished', historyLength: 9 }).task.heldCall).toBeUndefined()
  })
})

test('unclear answers to an approval are counted, unless they name another request', () => {
  const told = working().tell({ type: 'approvalRequested', request }, reply('maybe'), reply('perhaps'))
  expect(told.task.request).toMatchObject({ unclearAnswers: 2 })
  expect(told.tell(reply('maybe', 'earlier')).facts).toEqual([])
})

test("the prompt after a question is a new one, with none of the last one's background work", () => {
  const asked = { kind: 'asked', request: { kind: 'question', id: 'question', questions: [] } }
  const told = working()
    .crash()
    .tell(...START, { type: 'output', output: { type: 'backgroundChanged', toolName: 'bash' } })
  expect(told.task).toMatchObject({ isContinued: true, backgroundTool: 'bash' })
  told.tell({ type: 'turnEnded', end: { outcome: asked, closingText: text } }, { type: 'flushed', length: 1 })
  told.tell(reply('teal'), 'slotGranted')
  expect(told.task).toMatchObject({ isActing: true, isContinued: false, backgroundTool: undefined })
})

test('the slot is taken back only after the last open call to a peer', () => {
  const called = { type: 'peerCalled', isQuiet: true }
  const told = working().tell(called, called, 'peerAnswered')
  expect(told.snapshot.value.task).toEqual({ working: 'waitingOnPeer' })
  expect(told.tell('peerAnswered').snapshot.value.task).toEqual({ working: 'reclaimingSlot' })
})

test('a drain does not pause a turn that has other work running beside its call to a peer', () => {
  const waiting = (isQuiet: boolean) => working().tell({ type: 'peerCalled', isQuiet }, 'pause').task
  expect([waiting(true).isActing, waiting(false).isActing]).toEqual([false, true])
})

test('an agent that keeps failing to open for a temporary reason fails its task in the end', () => {
  const told = story(submit('t1'), 'slotGranted')
  const failure = { code: 'AGENT_UNAVAILABLE', message: 'for now' }
  let tries = 0
  for (; told.conversation.tasks.length > 0 && tries < 1000; tries++)
    told.tell({ type: 'agentUnavailable', failure, isTemporary: true }, 'retryDue', 'slotGranted')
  expect(tries).toBe(121)
})

describe('an erasure', () => {
  const erase = (fields?: object) => ({ type: 'erase', by: 'cli', ...fields })

  test('is refused for a conversation that does not exist, or has changed since it was chosen', () => {
    const { version } = working().conversation
    expect(story(erase()).facts).toEqual([])
    expect(working().tell(erase({ ifVersion: version - 1 })).facts).toEqual([])
    expect(working().tell(erase({ ifVersion: version })).facts[0].type).toBe('erasureBegun')
  })

  test('begins once, and leaves no history to be demanded of dsh', () => {
    const told = working().crash().tell(erase(), erase())
    expect(told.facts).toEqual([])
    expect(told.tell('graceEnded', 'contentRemoved').conversation).toMatchObject({ historyLength: null })
  })
})

test('a reset that a replica sends twice is stored once', () => {
  const reset = { type: 'reset', binding: { ...binding, sessionId: 'new' }, by: 'cli' }
  const told = story(submit('t1'), { type: 'cancel', taskId: 't1' }, reset)
  expect(told.facts).toHaveLength(1)
  expect(told.tell(reset).facts).toEqual([])
})

test.each([
  ['requestSlot', 'slotGranted'],
  ['setTimer', 'queueTimedOut'],
])('the report of a %s no longer counts once its task is canceled', (effect, report) => {
  const told = story(submit('t1'))
  const effectId = told.effects.find(({ type }) => type === effect).id
  const { snapshot } = told.tell({ type: 'cancel', taskId: 't1' })
  expect(told.tell({ type: report, effectId }).snapshot).toBe(snapshot)
})
