import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ListTasksRequest } from '@a2a-js/sdk'
import { beforeAll, describe, expect, test } from 'vitest'
import { typeInUi, ui } from '../harness/support.ts'
import { answerOf, stateOf, textOf } from '../support/client.ts'
import { call, marker } from '../support/model.ts'
import { askUser } from '../support/prompts.ts'
import { until } from '../support/wait.ts'
import { ask, GUEST_TOKEN, startPair, TOKEN, type Pair } from './pair.ts'

let pair: Pair

beforeAll(async () => {
  pair = await startPair()
})

describe.each(['http', 'hub'])('over %s', (peer) => {
  test('a peer answers, and remembers what this session told it but not what another did', async () => {
    const [say, word] = [pair.talkTo(peer), marker()]
    expect(await say(word)).toBe(`echo: ${word}`)
    expect(await say('recall')).toBe(word)
    expect(await pair.talkTo(peer)('recall')).toBe('nothing')
  })

  test('the same words are new work once their answer has been read', async () => {
    const [say, word] = [pair.talkTo(peer), marker()]
    await say(word)
    await say(word)
    expect(pair.b.model.requestsFor(word)).toHaveLength(2)
  })

  test("a peer's question comes back, and the next message answers it", async () => {
    const say = pair.talkTo(peer)
    expect(await say(askUser('Which colour?'))).toMatch(/^The peer needs input.*Which colour\?/s)
    expect(await say('teal')).toBe('echo: The user answered your question:\nteal')
    expect(await say('thanks')).toBe('echo: thanks')
  })

  test('two nodes whose only slots are taken call each other, until the hop limit ends the loop', async () => {
    const prompt = marker()
    for (const { model } of [pair.a, pair.b]) {
      model.on(
        prompt,
        ({ toolResults }) => toolResults[0] ?? { tool: 'ask_peer', arguments: { peer, message: prompt } },
      )
    }
    expect(answerOf(await pair.client.send(prompt))).toContain('the limit of 4 hops')
    const turns = ({ model }) => model.requestsFor(prompt).filter(({ toolResults }) => !toolResults[0]).length
    expect([turns(pair.a), turns(pair.b)]).toEqual([3, 2])
  })

  test("a peer's failure is a tool error that gives its reason", async () => {
    const prompt = marker()
    pair.b.model.on(prompt, ['half', { end: 'max-tokens' }])
    expect(await pair.talkTo(peer)(prompt)).toMatch(
      `Error: No answer from ${peer}: its task failed: the model`,
    )
  })

  test('an answer and a file that are too large for one hub message arrive whole', async () => {
    const [prompt, long] = [marker(), Array.from({ length: 4000 }, (_, n) => `${n}é中`).join(' ')]
    const bytes = Buffer.from(Array.from({ length: 100_000 }, (_, n) => n % 251))
    writeFileSync(join(pair.b.workspace, 'data.bin'), bytes)
    const publish = { tool: 'publish_artifact', arguments: { name: 'data', path: 'data.bin' } }
    pair.b.model.on(prompt, ({ toolResults }) => (toolResults[0] ? long : publish))
    const [text, note] = (await pair.talkTo(peer)(prompt)).split('\n')
    expect(text).toBe(long)
    expect(readFileSync(join(pair.a.workspace, /saved as (.*)\]/.exec(note!)![1]!)).equals(bytes)).toBe(true)
  })
})

describe('cancelling a task', () => {
  async function remoteState(text: string) {
    const { sdk } = await pair.b.client({ token: TOKEN })
    const { tasks } = await sdk.listTasks(ListTasksRequest.fromJSON({ historyLength: 10 }))
    return stateOf(tasks.find(({ history }) => textOf(history[0]?.parts ?? []).includes(text))!)
  }

  test("cancels the peer's task over HTTP", async () => {
    const held = pair.b.model.hold()
    const { id } = await pair.client.submit(ask('http', held.prompt))
    await held.reached()
    expect(stateOf(await pair.client.cancel(id))).toBe('canceled')
    await expect.poll(() => remoteState(held.prompt)).toBe('canceled')
  })

  test("that passed a peer's question on withdraws it, so the next message is no answer", async () => {
    const [say, prompt] = [pair.talkTo('http'), marker()]
    pair.a.model.on(prompt, ({ toolResults }) =>
      toolResults[0]
        ? { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Which?' }] } }
        : { tool: 'ask_peer', arguments: { peer: 'http', message: askUser(prompt) } },
    )
    const parked = await pair.client.send(prompt, { contextId: say.contextId })
    expect(await remoteState(prompt)).toBe('input-required')
    await pair.client.cancel(parked.id)
    expect(await say('something else')).toBe('echo: something else')
    expect(await remoteState(prompt)).toBe('canceled')
  })

  test('ends at once over the hub, where the same message later picks up the one run', async () => {
    const [say, held] = [pair.talkTo('hub'), pair.b.model.hold()]
    const { id } = await pair.client.submit(ask('hub', held.prompt), { contextId: say.contextId })
    await held.reached()
    expect(stateOf(await pair.client.cancel(id))).toBe('canceled')
    held.release()
    expect(await say(held.prompt)).toBe('released')
    expect(pair.b.model.requestsFor(held.prompt)).toHaveLength(1)
  })

  test('over the hub has its answer shown when other words follow', async () => {
    const [say, held] = [pair.talkTo('hub'), pair.b.model.hold()]
    const { id } = await pair.client.submit(ask('hub', held.prompt), { contextId: say.contextId })
    await held.reached()
    await pair.client.cancel(id)
    held.release()
    expect(await say('next')).toMatch(/your earlier message.*released.*this message.*echo: next$/s)
  })

  test('over the hub leaves no later message stuck behind a question that nobody heard', async () => {
    const say = pair.talkTo('hub')
    const asking = { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Sure?' }] } }
    const held = pair.b.model.hold({ after: [asking] })
    const { id } = await pair.client.submit(ask('hub', held.prompt), { contextId: say.contextId })
    await held.reached()
    await pair.client.cancel(id)
    held.release()
    expect(await say('next')).toMatch(/^Your message was NOT sent.*Sure\?/s)
    expect(await say('no')).toBe('echo: The user answered your question:\nno')
  })
})

describe('the hop count holds', () => {
  const metadata = { delegationHops: 4 }
  const resultFor = (text: string) =>
    until(() => pair.a.model.requestsFor(text).find(({ toolResults }) => toolResults[0])?.toolResults[0])

  test('for a subagent', async () => {
    const prompt = ask('http', marker())
    await pair.client.send(call('subagent', { description: 'ask', prompt }), { metadata })
    expect(await resultFor(prompt)).toContain('the limit of 4 hops')
  })

  test('in the turn that a background job starts after its task has ended', async () => {
    const flag = marker()
    const command = `until [ -e ${flag} ]; do sleep 0.05; done`
    const asking = { tool: 'ask_peer', arguments: { peer: 'http', message: 'hello' } }
    pair.a.model.on('background job ', ({ toolResults }) => toolResults[0] ?? asking)
    await pair.client.send(call('bash', { command, description: 'wait', run_in_background: true }), {
      metadata,
    })
    writeFileSync(join(pair.a.workspace, flag), '')
    expect(await resultFor('background job ')).toContain('the limit of 4 hops')
  })
})

describe('the tools', () => {
  test('list each peer with the skills on its card, and no address or token', async () => {
    expect(JSON.parse(answerOf(await pair.client.send(call('list_peers', {}))))).toEqual([
      {
        name: 'http',
        description: expect.any(String),
        skills: [{ name: 'Skill 8', description: 'What only this node can do.' }],
      },
      { name: 'hub' },
    ])
  })

  test('take a name, never an address', async () => {
    expect(await pair.talkTo(pair.b.url)('hello')).toBe(
      'Error: there is no such peer. The peers are: http, hub',
    )
  })

  test('are neither offered nor allowed to a workspace caller', async () => {
    const [guest, word] = [await pair.a.client({ token: GUEST_TOKEN }), marker()]
    expect(answerOf(await guest.send(ask('http', word)))).toContain('ask_peer is not available')
    expect(answerOf(await guest.send(call('list_peers', {})))).toContain('list_peers is not available')
    expect(pair.a.model.requestsFor(word)[0]!.tools.join()).not.toContain('peer')
    expect(pair.b.model.requestsFor(word)).toEqual([])
  })

  test('work in a session of the UI', async () => {
    const word = marker()
    const { sessionId } = await ui(pair.a, 'session.create', { cwd: pair.a.workspace })
    await typeInUi(pair.a, sessionId, ask('http', word))
    const result = await until(() => pair.a.model.requestsFor(word).find(({ toolResults }) => toolResults[0]))
    expect(result.toolResults).toEqual([`echo: ${word}`])
  })
})
