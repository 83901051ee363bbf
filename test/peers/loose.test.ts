import { describe, expect, test } from 'vitest'
import { chunk, result, said, startLoose, status, task, type Reply } from './loose.ts'
import { hurriedClock, openPort } from './stock.ts'

async function start(script: Record<string, Reply[]>, longestSkippedMs = 2000) {
  const [{ url, sent }, clock] = [await startLoose(script), hurriedClock(longestSkippedMs)]
  return { sent, clock, ...(await openPort({ url, timeoutMs: 500_000 }, { clock })) }
}

const working = task('working')
const done = task('completed', { artifacts: [result('done')] })
const stream = (...events: object[]) => ({ 'message/stream': [[working, ...events]] })
const polled = (...looks: Reply[]) => ({ 'message/send': [working], 'tasks/get': looks })
const failing =
  (code: number, retryAfter?: string): Reply =>
  (response) =>
    response.set(retryAfter ? { 'retry-after': retryAfter } : {}).sendStatus(code)
const pieces = [status('working', 'one'), status('working', 'two'), status('completed', 'three')]

test.each<[string, Record<string, Reply[]>, string]>([
  ['a plain reply, of a task that it then forgets', { 'message/send': [done] }, 'done'],
  [
    'a stream, of a task that it then forgets',
    stream(chunk('x'), chunk('do'), chunk('ne', true), status('completed')),
    'done',
  ],
  [
    'a stream, while the stored task has no artifact',
    { ...stream(chunk('done'), status('completed')), 'tasks/get': [task('completed')] },
    'done',
  ],
  [
    'a stream, while the stored task lags',
    { ...stream(chunk('done'), status('completed')), 'tasks/get': [working] },
    'done',
  ],
  ['the stored task alone', { ...stream(status('completed')), 'tasks/get': [done] }, 'done'],
  ['a message after the task', { ...stream(said('done')), 'tasks/get': [working] }, 'done'],
  ['three status messages', stream(...pieces), 'one\ntwo\nthree'],
  [
    'three status messages, of which it stores the last',
    { ...stream(...pieces), 'tasks/get': [task('completed', {}, 'three')] },
    'one\ntwo\nthree',
  ],
  [
    'three messages of the history',
    polled(
      task('completed', { history: [said('old'), said('hello', 'user'), said('one'), said('two')] }, 'three'),
    ),
    'one\ntwo\nthree',
  ],
  [
    'status messages that grow',
    stream(status('working', 'do'), status('working', 'done'), status('completed')),
    'done',
  ],
  [
    'pieces and then the whole',
    stream(status('working', 'do'), status('working', 'ne'), status('completed', 'done')),
    'done',
  ],
  [
    'an artifact, after progress',
    stream(status('working', 'thinking'), chunk('done'), status('completed')),
    'done',
  ],
  [
    'a task that is read after three faults',
    polled(
      failing(500),
      { error: { code: -32603, message: 'oops' } },
      (response) => response.send('<html>'),
      done,
    ),
    'done',
  ],
])('an answer is found in %s', async (_, script, answer) => {
  const { say, sent } = await start(script)
  expect(await say('hello')).toBe(answer)
  expect(sent).toHaveLength(1)
})

test('a piece that a stream repeats under one id counts each time', async () => {
  const { say } = await start(
    stream(...['ha', 'ho', 'ha'].map((text) => status('working', text)), status('completed', '!')),
  )
  expect(await say('hello')).toBe('ha\nho\nha\n!')
})

test('a question comes with what was said before it', async () => {
  const { say } = await start(stream(status('working', 'Two plans.'), status('input-required', 'Which?')))
  expect(await say('hello')).toBe('question: Two plans.\nWhich?')
})

test('half an answer of a task that is then forgotten is no answer', async () => {
  const { say } = await start(stream(chunk('do')))
  await expect(say('hello')).rejects.toThrow('its task no longer waits for you')
})

test('a send that ends in a 500 is not repeated, since it may have run', async () => {
  const { say, sent } = await start({ 'message/send': [failing(500)] })
  await expect(say('hello')).rejects.toThrow('500')
  expect(sent).toHaveLength(1)
})

test('an earlier answer is shown even if the new message fails', async () => {
  const script = { ...polled(failing(401), done, task('rejected')), 'message/send': [working] }
  const { say } = await start(script)
  await expect(say('hello')).rejects.toThrow('HTTP 401')
  await expect(say('more')).rejects.toThrow('earlier: done | No answer from peer: it rejected the task')
})

test('an answer whose reply was lost keeps the next words from landing on a question that nobody read', async () => {
  const asks = (text: string) => task('input-required', {}, text)
  const script = { ...polled(asks('Plan A?'), asks('Delete all?')), 'message/send': [working, failing(500)] }
  const { say, sent } = await start(script)
  await say('hello')
  await expect(say('yes')).rejects.toThrow('500')
  expect(await say('yes, do')).toBe('unsent, question: Delete all?')
  expect(sent).toHaveLength(2)
})

describe('a task that needs authorization', () => {
  const waiting = task('auth-required', {}, 'Sign in.')

  test('is followed if it goes on by itself', async () => {
    const { say } = await start(
      stream(status('auth-required', 'Sign in.'), status('working'), chunk('done'), status('completed')),
    )
    expect(await say('hello')).toBe('done')
  })

  test('is reported although its stream stays open', async () => {
    const { say } = await start({ 'message/stream': [(_response, write) => write(waiting)] }, 5000)
    expect(await say('hello')).toBe('authorization: Sign in.')
  })

  test('is picked up by the same words once it has been given', async () => {
    const { say, sent } = await start(polled(waiting, done))
    expect(await say('hello')).toBe('authorization: Sign in.')
    expect(await say('hello')).toBe('done')
    expect(sent).toHaveLength(1)
  })

  test('takes other words as the reply', async () => {
    const { say, sent } = await start({ ...polled(waiting, waiting, done), 'message/send': [working, done] })
    await say('hello')
    expect(await say('code 1234')).toBe('done')
    expect(sent.map(({ taskId }) => taskId)).toEqual([undefined, 'task'])
  })
})

describe('Retry-After', () => {
  test.each(['7', 'Tue, 01 Jan 2030 00:00:07 GMT'])('of %j is waited for', async (value) => {
    const { say, clock } = await start(
      { ...polled(failing(503, value), done), 'message/send': [failing(429, value), working] },
      7000,
    )
    expect(await say('hello')).toBe('done')
    expect(clock.skipped.filter((ms) => ms === 7000)).toHaveLength(2)
  })

  test('past the timeout ends the call, and the agent is told how long to wait', async () => {
    const { say, sent } = await start({ 'message/send': [failing(429, '3600')] })
    await expect(say('hello')).rejects.toThrow('It asks you to wait 3600 s')
    expect(sent).toHaveLength(1)
  })
})
