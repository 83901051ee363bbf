import { expect, test } from 'vitest'
import { foldTask } from '../../machines/task.ts'
import { ownerOf } from '../../machines/vocabulary.ts'

const usage = { inputTokens: 1, outputTokens: 2, cacheReadTokens: 3, reasoningTokens: 4 }
const message = { messageId: 'm', parts: [{ text: 'hello' }] }
const request = { kind: 'question', id: 'q', questions: [] }
const artifact = { artifactId: 'r', name: 'report', parts: [] }
const failure = { code: 'CODE', message: 'why' }

const FACTS = [
  { type: 'taskAccepted', contextId: 'chat', title: 'hello' },
  { type: 'messageReceived', message },
  { type: 'taskHeld', byTaskId: 'ahead' },
  { type: 'workStarted' },
  { type: 'answerWritten', text: 'one', replace: true },
  { type: 'answerWritten', text: ' two', replace: false },
  { type: 'toolCalled', name: 'bash' },
  { type: 'artifactPublished', artifact },
  { type: 'inputRequested', request, usage },
  { type: 'inputResolved' },
  { type: 'answerWritten', text: 'three', replace: true },
  { type: 'taskEnded', state: 'failed', failure, usage },
].map((fact, index): any => ({ ...fact, taskId: 'task', seq: index + 1, at: 100 + index }))

const after = (count: number) => foldTask('key', FACTS.slice(0, count))

test('a task shows what it waits for or uses only until its state changes', () => {
  expect(after(3)).toMatchObject({ state: 'submitted', statusAt: 100, heldByTaskId: 'ahead', artifacts: [] })
  expect(after(8)).toMatchObject({ state: 'working', statusAt: 103, heldByTaskId: undefined, tool: 'bash' })
  expect(after(9)).toMatchObject({ state: 'input-required', tool: undefined, inputRequest: request, usage })
  expect(after(10)).toMatchObject({ state: 'submitted', inputRequest: undefined })
})

test('a task keeps its history and artifacts, its last answer, and the usage of all its turns', () => {
  expect(after(6).answer).toBe('one two')
  expect(after(12)).toMatchObject({
    seq: 12,
    createdAt: 100,
    history: [
      { from: 'caller', message },
      { from: 'agent', request },
    ],
    answer: 'three',
    artifacts: [artifact],
    failure,
    usage: { inputTokens: 2, outputTokens: 4, cacheReadTokens: 6, reasoningTokens: 8 },
  })
})

test("a task shows that it waits for dsh's chat, that its answer is JSON, and each model call's tokens", () => {
  const facts: any[] = [
    FACTS[0],
    { type: 'taskHeld', byTaskId: null, byChat: true },
    { type: 'answerWritten', text: '{}', replace: true, isJson: true },
    { type: 'usageRecorded', usage },
  ]
  expect(foldTask('key', facts)).toMatchObject({ heldByChat: true, answerIsJson: true, usage })
})

test('facts that do not begin with an acceptance are no task', () => {
  expect(() => foldTask('key', FACTS.slice(1))).toThrow('must begin with taskAccepted')
})

test('callers that differ in door, tenant, proof or id own different things', () => {
  const caller = { door: 'a2a', tenant: '', authenticated: true, id: 'alice', access: 'full' } as const
  const others = [{ door: 'hub' }, { tenant: 'acme' }, { authenticated: false }, { id: 'bob' }] as const
  for (const other of others) expect(ownerOf({ ...caller, ...other })).not.toBe(ownerOf(caller))
  expect(ownerOf({ ...caller, access: 'workspace' })).toBe(ownerOf(caller))
})

test("a task shows its agent's latest tool call, to-do list and running jobs", () => {
  const jobs = [{ id: 'job', summary: 'serve' }]
  const todos = [{ content: 'test', status: 'pending' }]
  const facts: any[] = [
    FACTS[0],
    { type: 'workStarted', promptId: 'first' },
    { type: 'todosWritten', todos },
    { type: 'jobsChanged', jobs },
    { type: 'toolCalled', name: 'bash', callId: 'call' },
  ]
  const and = (...more: any[]) => foldTask('key', [...facts, ...more])
  expect(and()).toMatchObject({ todos, runningJobs: jobs, toolCall: { name: 'bash', callId: 'call' } })
  expect(and({ type: 'toolReturned', name: 'bash', succeeded: false }).toolCall?.succeeded).toBe(false)
  expect(and({ type: 'jobsChanged', jobs: [] }).runningJobs).toBeUndefined()
  // The same turn keeps its jobs. A new one may have a new agent.
  expect(and({ type: 'workStarted' }).runningJobs).toEqual(jobs)
  expect(and({ type: 'workStarted', promptId: 'second' }).runningJobs).toBeUndefined()
})
