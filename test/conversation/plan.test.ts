/** What a continuation makes of a session's log, at the moments that are too short for a real crash to hit. */
import { expect, test } from 'vitest'
import { notice } from '../../src/harness/continuation/notice.ts'
import { planContinuation } from '../../src/harness/continuation/plan.ts'

type Call = [
  name: string,
  result: 'ok' | 'error' | 'ABORTED' | 'ABORTED_BEFORE_DISPATCH' | 'TOOL_OUTCOME_UNKNOWN' | 'unstarted',
  args?: object,
]

/** Writes a log as dsh does. Every call has the same id, as with some models. */
class Log {
  readonly events: any[] = []
  lastCallSeq = 0

  constructor() {
    this.turn({ id: 'prompt', source: { kind: 'user' } })
  }

  turn(message: object) {
    this.#add('turn/start', {})
    this.#add('user/message', message)
    return this
  }

  step(text: string, ...calls: Call[]) {
    const blocks = calls.map(([name, , args = {}]) => ({
      type: 'tool-call',
      id: 'id',
      name,
      arguments: JSON.stringify(args),
    }))
    this.#add('step/start', {})
    this.#add('assistant/message', { message: { content: [{ type: 'text', text }, ...blocks] } })
    for (const [, result] of calls.filter((call) => call[1] !== 'unstarted')) {
      this.lastCallSeq = this.#add('tool/call', { callId: 'id' })
      const error = /[A-Z]/.test(result) ? { code: result } : undefined
      const message = { content: [{ isError: result !== 'ok' }] }
      this.#add('tool/result', { message, error }, [this.lastCallSeq])
    }
    return this
  }

  end(kind: string) {
    this.#add('turn/end', { reason: { kind } })
    return this
  }

  plan(continuation: object = {}, resume: 'safe' | 'always' = 'safe'): any {
    const prompt: any = { id: 'prompt', continuation }
    return planContinuation(this.events, prompt, { messageId: 'prompt', parts: [] }, resume)
  }

  #add(type: string, data: object, sourceEventSeqs?: number[]) {
    return this.events.push({ type, data, seq: this.events.length, sourceEventSeqs }) - 1
  }
}

const replayedBy = ({ replay }) => replay?.takeReply().flatMap(({ block }) => block?.name ?? []) ?? []

test('a prompt that is not in the session is simply sent', () => {
  const log = new Log().step('an earlier answer').end('completed')
  log.events[1].data.id = 'an earlier prompt'
  expect(log.plan()).toBeUndefined()
})

test('a turn that had ended gives its answer, whatever a person has typed since', () => {
  const log = new Log().step('', ['bash', 'ok']).step('the answer').end('completed')
  log
    .turn({ source: { kind: 'user' } })
    .step('to the person', ['bash', 'ABORTED'])
    .end('aborted')
  expect(log.plan()).toEqual({ outcome: { kind: 'completed' }, answer: 'the answer', questions: [] })
})

test('a question that had been asked is put', () => {
  const questions = [{ id: 'q', question: 'Which?' }]
  const log = new Log().step('', ['ask_user_question', 'ok', { questions }]).end('completed')
  expect(log.plan()).toMatchObject({ outcome: { kind: 'completed' }, questions })
})

test('calls that never started are made, and those that finished are not', () => {
  const log = new Log()
    .step('', ['bash', 'error'], ['write', 'unstarted'], ['edit', 'unstarted'])
    .end('interrupted')
  expect(replayedBy(log.plan())).toEqual(['write', 'edit'])
})

test.each<Call>([
  ['read', 'TOOL_OUTCOME_UNKNOWN'],
  ['ask_peer', 'ABORTED'],
  ['str_replace_editor', 'ABORTED', { command: 'view' }],
])('%s is safe to go on from', (...call) => {
  const plan = new Log().step('', call, ['bash', 'unstarted']).end('interrupted').plan()
  expect(plan.notice.content[0].text).toContain(`safe to call again with the same arguments: ${call[0]}`)
  expect(replayedBy(plan)).toEqual([])
})

test.each<Call>([
  ['subagent', 'TOOL_OUTCOME_UNKNOWN'],
  ['run_code', 'ABORTED'],
  ['str_replace_editor', 'ABORTED', { command: 'insert' }],
  ['a_tool_that_throws_when_stopped', 'error'],
])('%s is not', (...call) => {
  const { outcome } = new Log().step('', call).end('aborted').plan()
  expect(outcome.failure).toEqual({ code: 'NODE_RESTARTED', message: expect.stringContaining(call[0]) })
})

test('a call that the journal says was held back is made, but not once it has been', () => {
  const log = new Log().step('', ['bash', 'TOOL_OUTCOME_UNKNOWN']).end('interrupted')
  const heldCall = { seq: log.lastCallSeq, granted: true }
  expect(replayedBy(log.plan({ heldCall }))).toEqual(['bash'])

  log.turn(notice([])).end('interrupted')
  expect(replayedBy(log.plan({ heldCall }))).toEqual(['bash'])

  log.turn(notice([])).step('', ['bash', 'TOOL_OUTCOME_UNKNOWN']).end('interrupted')
  expect(log.plan({ heldCall }).outcome.kind).toBe('failed')
})

test('a call that had failed before the turn was held has a known outcome', () => {
  const paused = new Log().step('', ['edit', 'error'], ['bash', 'ABORTED_BEFORE_DISPATCH']).end('aborted')
  expect(replayedBy(paused.plan({ heldCall: { seq: paused.lastCallSeq } }))).toEqual(['bash'])
  expect(paused.plan().outcome.kind).toBe('failed')

  const waiting = new Log().step('', ['edit', 'error'], ['ask_peer', 'error']).end('aborted')
  expect(waiting.plan().outcome).toBeUndefined()
})
