import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { marker, obey } from '../support/model.ts'
import { askUser } from '../support/prompts.ts'
import { sessionFiles } from '../support/sessions.ts'
import { until } from '../support/wait.ts'
import { ask, joined, startPair, type Pair } from './pair.ts'

let pair: Pair

beforeAll(async () => {
  pair = await startPair({ slots: 2 })
})

test('a turn that is dropped while its node lives on leaves the peer working, and picks that run up', async () => {
  const [held, prompt, contextId] = [pair.b.model.hold(), marker(), marker()]
  const asking = { tool: 'ask_peer', arguments: { peer: 'http', message: held.prompt } }
  pair.a.model.on(prompt, ({ toolResults }) => (toolResults.includes('released') ? 'heard' : asking))
  const { id } = await pair.client.submit(prompt, { contextId })
  await held.reached()

  using journal = new DatabaseSync(join(pair.a.dataDirectory, 'journal.sqlite'), { timeout: 10_000 })
  journal.exec(
    "create trigger failing before insert on facts begin select raise(abort, 'disk I/O error'); end",
  )
  await expect(pair.client.submit('unloads the conversation', { contextId })).rejects.toThrow(
    /storage failed/,
  )
  journal.exec('drop trigger failing')
  await until(() => pair.a.model.requestsFor(prompt).length === 2)

  held.release()
  expect(answerOf(await pair.client.settled(id))).toBe('heard')
  expect(pair.b.model.requestsFor(held.prompt)).toHaveLength(1)
})

describe.each(['http', 'hub'])('over %s', (peer) => {
  test("history and a peer's question outlast a crash of both nodes", async () => {
    const [say, word] = [pair.talkTo(peer), marker()]
    await say(word)
    await say(askUser('Which?'))
    await Promise.all(
      [pair.a, pair.b].map((dsh) => dsh.kill().then(() => dsh.start().then(() => joined(dsh)))),
    )
    expect(await say('this one')).toBe('echo: The user answered your question:\nthis one')
    expect(await say('recall')).toBe(word)
  })

  test('a call outlasts a crash of the peer, whose task goes on', async () => {
    const held = pair.b.model.hold()
    const result = pair.talkTo(peer)(held.prompt)
    await held.reached()
    await pair.b.kill()
    await pair.b.start()
    held.release()
    expect(await result).toBe('released')
  })

  test("the caller's restart leaves the peer working, and the same message picks up that run", async () => {
    const [say, held] = [pair.talkTo(peer), pair.b.model.hold()]
    const { id } = await pair.client.submit(ask(peer, held.prompt), { contextId: say.contextId })
    await held.reached()
    await pair.a.restart()
    expect(stateOf(await pair.client.settled(id))).toBe('completed')
    held.release()
    expect(await say(held.prompt)).toBe('released')
    expect(pair.b.model.requestsFor(held.prompt)).toHaveLength(1)
  })

  test('a peer that has lost the history says so each time, until it is restored', async () => {
    const [say, word, before] = [pair.talkTo(peer), marker(), sessionFiles(pair.b)]
    await say(word)
    const file = sessionFiles(pair.b).find((path) => !before.includes(path))!
    const whole = readFileSync(file)
    writeFileSync(file, 'garbage')
    expect(await say('recall')).toContain('A2A_HISTORY_UNAVAILABLE')
    expect(await say('recall')).toContain('A2A_HISTORY_UNAVAILABLE')
    writeFileSync(file, whole)
    expect(await say('recall')).toBe(word)
  })

  test('a peer that is offline is a tool error, and answers once it is back', async () => {
    const say = pair.talkTo(peer)
    await pair.b.stop()
    expect(await say('hello')).toMatch(
      /^Error: No answer from \w+: it cannot be reached \(.*(ECONNREFUSED|offline)/,
    )
    await pair.b.start()
    expect(await say('hello')).toBe('echo: hello')
  })
})

test.each([
  ['an answer of several messages', 'é'.repeat(20_000), 'é'.repeat(20_000)],
  [
    'a question',
    { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Sure?' }] } },
    'Sure?',
  ],
])('%s that was broadcast while the link was down still arrives', async (_, reply, expected) => {
  const held = pair.b.model.hold({ after: [reply] })
  const seen = pair.hub.calls.length
  const result = pair.talkTo('hub')(held.prompt)
  await held.reached()
  pair.network.cut()
  held.release()
  await until(() => /task completed|waiting for input/.test(JSON.stringify(pair.hub.calls.slice(seen))))
  pair.network.mend()
  expect(await result).toContain(expected)
  expect(pair.b.model.requestsFor(held.prompt)).toHaveLength(1)
})

test('an answer that a crash kept from the session is picked up by the continued task, not asked for anew', async () => {
  const [prompt, word, held] = [marker(), marker(), pair.b.model.hold()]
  // dsh records a step's results in order, so the second waits in memory for the first.
  const calls = [
    { tool: 'ask_peer', arguments: { peer: 'hub', message: `${held.prompt} slowly` } },
    { tool: 'ask_peer', arguments: { peer: 'http', message: word } },
  ]
  const isAnswered = ({ transcript }) => transcript.includes(`echo: ${word}`)
  pair.a.model.on('', (request) =>
    request.transcript.includes(prompt) ? (isAnswered(request) ? 'done' : calls) : obey(request),
  )
  const { id } = await pair.client.submit(prompt)
  await held.reached()
  await until(() => storedConversations().some(({ earlier }) => earlier?.some(({ text }) => text === word)))
  await pair.a.kill()
  held.release()
  await pair.a.start()
  expect(answerOf(await pair.client.settled(id))).toBe('done')
  expect([word, held.prompt].map((text) => pair.b.model.requestsFor(text).length)).toEqual([1, 1])
})

function storedConversations() {
  using database = new DatabaseSync(join(pair.a.dataDirectory, 'journal.sqlite'), { readOnly: true })
  return database
    .prepare('select body from peer_conversations')
    .all()
    .map(({ body }) => JSON.parse(body as string))
}

test('the tools are offered only while there are peers', async () => {
  const dsh = await startDsh({ ui: false })
  async function offered() {
    const word = marker()
    await (await dsh.client()).send(word)
    return dsh.model.requestsFor(word)[0]!.tools.filter((name) => name.includes('peer'))
  }
  expect(await offered()).toEqual([])
  await dsh.save({ config: { peers: [{ name: 'far', nodeId: 9 }] } })
  expect(await offered()).toEqual(['ask_peer', 'list_peers'])
  expect(answerOf(await (await dsh.client()).send(ask('far', 'hello')))).toContain('not set up to join')
  await dsh.save({ config: {} })
  expect(await offered()).toEqual([])
  expect(dsh.log.filter(({ message }) => message === 'started')).toHaveLength(1)
})
