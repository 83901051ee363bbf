/** Remote tasks as a person meets them in dsh's own chat. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { LISTED_CONVERSATIONS } from '../../src/harness/storage/listed.ts'
import { newSessionId } from '../../src/runtime/identity.ts'
import { cli } from '../cli/support.ts'
import { ui } from '../harness/support.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { call, marker } from '../support/model.ts'
import { beginOutage } from '../support/outage.ts'
import { askToRun, askUser } from '../support/prompts.ts'
import { SessionCopies, templateOf } from '../support/session-copies.ts'
import { agentWatcher } from '../support/sessions.ts'
import { until } from '../support/wait.ts'
import { countOf, shown, startBrowser, type Browser, type OpenPanel } from './browser.ts'
import { openChat, sessionOf } from './chat.ts'

const token = 'alice-0123456789abcdefghijklmnop'
const config = {
  auth: { clients: [{ id: 'alice', token, access: 'full' }] },
  agent: { sandboxMode: 'read-only', maxConcurrentTasks: 1, maxLiveAgents: 1 },
}

let dsh: Dsh
let browser: Browser

beforeAll(async () => {
  dsh = await startDsh({ config, patch: [agentWatcher()], uiPort: await freePort() })
  browser = await startBrowser()
})

const alice = () => dsh.client({ token })
const linesOf = (name: string) => readFileSync(join(dsh.workspace, name), 'utf8').trim().split('\n')

const chatOf = async (contextId: string) => openChat(await browser.open(dsh), contextId)

/** With one live agent allowed, another conversation's task has the node release this session's. */
async function release(sessionId: string) {
  await (await alice()).send('make room')
  await until(() => dsh.process.stdout.includes(`agent closed ${sessionId}`))
}

describe("a task's question", () => {
  test('is shown as open, and what is typed answers it, once', async () => {
    const client = await alice()
    const asked = await client.send(askUser('Which environment?', 'staging', 'production'), {
      contextId: 'typed',
    })
    await using chat = await chatOf('typed')
    await shown(chat.request).toContain('Which environment?')
    await shown(chat.messages).toContain('0/1 answered')

    await chat.type('staging')
    await until(async () => stateOf(await client.get(asked.id)) === 'completed')
    expect(answerOf(await client.get(asked.id))).toBe('echo: The user answered your question:\nstaging')
    await expect(client.send('production', { taskId: asked.id })).rejects.toThrow(/completed/)
    await countOf(chat.request).toBe(0)
    await shown(chat.messages).toContain('echo: The user answered your question: staging')
    expect(dsh.model.requests.filter(({ prompt }) => prompt.endsWith('staging'))).toHaveLength(1)
  })

  test('that the caller answers while a person types is not answered again', async () => {
    const [client, typed] = [await alice(), marker()]
    const asked = await client.send(askUser('Which region?', 'east', 'west'), { contextId: 'overtaken' })
    await using chat = await chatOf('overtaken')
    await shown(chat.request).toContain('Which region?')
    await chat.composer.fill(typed)
    await client.send('west', { taskId: asked.id })
    await countOf(chat.request).toBe(0)

    await chat.composer.press('Enter')
    await shown(chat.toasts).toContain('Not sent: the request was settled while you typed')
    // Whatever was queued would run before this.
    await client.send('afterwards', { contextId: 'overtaken' })
    expect(JSON.stringify(dsh.model.requests)).not.toContain(typed)

    await chat.composer.press('Enter')
    await shown(chat.messages).toContain(`echo: ${typed}`)
  })

  test("takes only the caller's answer if that overtakes the chat's on its way", async () => {
    const [client, typed] = [await alice(), marker()]
    const asked = await client.send(askUser('Which zone?', 'a', 'b'), { contextId: 'photo-finish' })
    await using chat = await chatOf('photo-finish')
    await shown(chat.request).toContain('Which zone?')
    await chat.page.route('**/answer', async (route) => {
      await client.send('b', { taskId: asked.id })
      await route.continue()
    })

    await chat.type(typed)
    await shown(chat.toasts).toMatch(/Not sent: task is completed/)
    expect(await chat.composer.inputValue()).toBe(typed)
    expect(answerOf(await client.get(asked.id))).toBe('echo: The user answered your question:\nb')
    expect(JSON.stringify(dsh.model.requests)).not.toContain(typed)
  })

  test('can be answered with an option after its agent was released', async () => {
    const client = await alice()
    const asked = await client.send(askUser('Which colour?', 'teal', 'red'), { contextId: 'picked' })
    await release(await sessionOf(dsh, asked.id))
    await using chat = await chatOf('picked')
    await chat.button('teal', chat.request).click()
    await chat.button('Send answer', chat.request).click()
    await shown(chat.messages).toMatch(/echo: .* Which colour\? Answer: teal/)
    expect(stateOf(await client.settled(asked.id))).toBe('completed')
  })
})

describe('an approval', () => {
  test('is granted by a typed yes and by nothing less, and the yes is no prompt', async () => {
    const [client, file] = [await alice(), marker()]
    const asked = await client.send(askToRun(`echo ran >> ${file}`), { contextId: 'approved' })
    await using chat = await chatOf('approved')
    await shown(chat.request).toContain(`echo ran >> ${file}`)

    await chat.type('what does it do?')
    await shown(chat.request).toContain('neither yes nor no')
    expect(existsSync(join(dsh.workspace, file))).toBe(false)
    await chat.type('yes')
    await until(async () => stateOf(await client.get(asked.id)) === 'completed')
    expect(linesOf(file)).toEqual(['ran'])

    // Whatever was queued would run before this.
    await client.send('afterwards', { contextId: 'approved' })
    expect(dsh.model.requests.filter(({ prompt }) => /^(yes|what does)/.test(prompt))).toEqual([])
  })

  test('is not granted by a yes that was meant for the one before', async () => {
    const [client, prompt, file] = [await alice(), marker(), marker()]
    const run = (line: string) => ({
      tool: 'bash',
      arguments: JSON.parse(askToRun(`echo ${line} >> ${file}`).slice('call bash '.length)),
    })
    dsh.model.on(prompt, ({ toolResults }) => [run('first'), run('second'), 'done'][toolResults.length]!)
    const { id } = await client.send(prompt, { contextId: 'raced' })
    await using chat = await chatOf('raced')
    await shown(chat.request).toContain('echo first')

    await chat.composer.fill('yes')
    await client.send('yes', { taskId: id })
    await shown(chat.request).toContain('echo second')
    await chat.composer.press('Enter')
    await shown(chat.toasts).toContain('Not sent: a new request came while you typed')
    await expect.poll(() => chat.composer.inputValue()).toBe('yes')
    expect(answerOf(await client.send('no', { taskId: id }))).toBe('done')
    expect(linesOf(file)).toEqual(['first'])
  })
})

test("a Refuse that comes after the caller's yes says that it was not taken", async () => {
  const client = await alice()
  const { id } = await client.send(askToRun('true'), { contextId: 'late' })
  await using chat = await chatOf('late')
  await chat.page.route('**/answer', async (route) => {
    await client.send('yes', { taskId: id })
    await route.continue()
  })
  await chat.button('Refuse', chat.request).click()
  await countOf(chat.request).toBe(0)
  await shown(chat.seat).toContain('Your “Refuse” was not taken')
  await chat.button('Dismiss', chat.seat).click()
  await shown(chat.seat).not.toContain('was not taken')
})

test("Full access in the chat is not the caller's next task's", async () => {
  const [client, own, callers] = [await alice(), marker(), marker()]
  await client.send('hello', { contextId: 'modes' })
  await using chat = await chatOf('modes')
  await chat.type('/permission danger-full-access')
  await shown(chat.messages).toMatch(/Full access/i)
  await chat.type(call('write', { file_path: own, content: 'x' }))
  await until(() => existsSync(join(dsh.workspace, own)))

  const task = await client.send(call('write', { file_path: callers, content: 'x' }), { contextId: 'modes' })
  expect(answerOf(task)).toMatch(/^Error/)
  expect(existsSync(join(dsh.workspace, callers))).toBe(false)
})

test("a task behind a person's open question says so, holds no slot, and then runs", async () => {
  const [client, prompt] = [await alice(), marker()]
  await client.send('hello', { contextId: 'behind' })
  await using chat = await chatOf('behind')
  await chat.type(askUser('Tea or coffee?', 'Tea', 'Coffee'))
  const choice = chat.page.getByRole('radio', { name: /Tea/ })
  await choice.waitFor()

  const { id } = await client.submit(prompt, { contextId: 'behind' })
  await chat.entry.click()
  await shown(chat.row(prompt)).toMatch(/^Queued .*turn in dsh's chat/)
  await shown(chat.region('Load')).toContain('Slots in use 0 / 1')
  expect((await cli(dsh, ['tasks'])).stdout).toContain("waits behind a person's turn in dsh's chat")
  expect(answerOf(await client.send('meanwhile'))).toBe('echo: meanwhile')
  expect(stateOf(await client.get(id))).toBe('submitted')

  await chat.page.keyboard.press('Escape')
  await choice.click()
  await chat.page.getByRole('button', { name: 'Submit' }).click()
  expect(answerOf(await client.settled(id))).toBe(`echo: ${prompt}`)
})

describe('an open chat', () => {
  const reconnected = ({ page }: OpenPanel) =>
    page.waitForResponse((response) => response.url().endsWith('/waitingRequest') && response.ok())

  async function goesOnAfter(contextId: string, disturb: (sessionId: string) => Promise<unknown>) {
    const [first, remote, typed] = [marker(), marker(), marker()]
    const { id } = await (await alice()).send(first, { contextId })
    await using chat = await chatOf(contextId)
    await shown(chat.messages).toContain(`echo: ${first}`)
    await chat.composer.fill(typed)

    await disturb(await sessionOf(dsh, id))
    await (await alice()).send(remote, { contextId })
    await shown(chat.messages).toContain(`echo: ${remote}`)
    await shown(chat.sidebar).toContain(`a2a:alice · ${contextId}`)
    await chat.composer.press('Enter')
    await shown(chat.messages).toContain(`echo: ${typed}`)
  }

  test('stays open, listed and usable when its agent is released', () => goesOnAfter('released', release))

  test('and when saved settings reopen the node', () =>
    goesOnAfter('reopened', async (sessionId) => {
      const saved = await dsh.save({ config: { ...config, server: { host: 'localhost' } } })
      expect(saved.message).toBe('started')
      expect(dsh.process.stdout).toContain(`agent closed ${sessionId}`)
    }))

  test('and when dsh restarts', () => goesOnAfter('restarted', () => dsh.restart()))

  test('can still answer its question after saved settings have reopened the node, and after a restart', async () => {
    const { id } = await (await alice()).send(askUser('Still there?'), { contextId: 'patient' })
    await using chat = await chatOf('patient')
    await shown(chat.request).toContain('Still there?')
    await chat.composer.fill('here')
    await dsh.reload({ config })
    await dsh.restart()
    await reconnected(chat)
    await chat.composer.press('Enter')
    await shown(chat.messages).toContain('echo: The user answered your question: here')
    expect(stateOf(await (await alice()).settled(id))).toBe('completed')
  })

  test('can still grant its approval after a restart, and the call runs once', async () => {
    const file = marker()
    const { id } = await (await alice()).send(askToRun(`echo ran >> ${file}`), { contextId: 'held' })
    await using chat = await chatOf('held')
    await shown(chat.request).toContain(file)
    await dsh.restart()
    await reconnected(chat)
    await chat.type('yes')
    await countOf(chat.request).toBe(0)
    expect(stateOf(await (await alice()).settled(id))).toBe('completed')
    expect(linesOf(file)).toEqual(['ran'])
  })

  test('keeps an answer through a store outage, and makes no prompt of it', async () => {
    const [client, typed] = [await alice(), marker()]
    const { id } = await client.send(askUser('Which disk?'), { contextId: 'outage' })
    await using chat = await chatOf('outage')
    await shown(chat.request).toContain('Which disk?')
    const health = () => expect.poll(async () => (await fetch(new URL('/healthz', dsh.url))).status)
    const endOutage = beginOutage(dsh)
    await health().toBe(503)
    await chat.type(typed)
    await shown(chat.toasts).toMatch(/Not sent: .*cannot take work/)

    endOutage()
    await health().toBe(200)
    await chat.composer.press('Enter')
    await shown(chat.messages).toContain(`echo: The user answered your question: ${typed}`)
    expect(stateOf(await client.settled(id))).toBe('completed')
    expect(dsh.model.requestsFor(typed)).toHaveLength(1)
  })

  test('loses an erased conversation from its sidebar', async () => {
    const client = await alice()
    await client.send('hello', { contextId: 'kept' })
    await using chat = await chatOf('kept')
    await client.send('hello', { contextId: 'doomed' })
    await shown(chat.sidebar).toContain('doomed')
    expect((await cli(dsh, ['forget', 'doomed', '--yes'])).code).toBe(0)
    await shown(chat.sidebar).not.toContain('doomed')
    await shown(chat.sidebar).toContain('kept')
  })
})

test('Open session brings back an archived conversation', async () => {
  const prompt = marker()
  const { id } = await (await alice()).send(prompt, { contextId: 'archived' })
  await ui(dsh, 'workspace.archiveSession', { sessionId: await sessionOf(dsh, id) })
  await using chat = await chatOf('archived')
  await shown(chat.messages).toContain(`echo: ${prompt}`)
  await shown(chat.sidebar).toContain('a2a:alice · archived')
})

test('Open session brings back a conversation that is older than those that dsh lists', async () => {
  const prompt = marker()
  const { id } = await (await alice()).send(prompt, { contextId: 'ancient' })
  const sessionId = await sessionOf(dsh, id)
  await dsh.stop()
  const home = new SessionCopies(dsh.home, templateOf(dsh.home, sessionId))
  for (let count = 0; count < LISTED_CONVERSATIONS; count++)
    home.add(newSessionId(Date.now()), { title: 'Newer' })
  home.finish()
  await dsh.start()
  expect(JSON.stringify(await ui(dsh, 'session.list'))).not.toContain(sessionId)

  await using chat = await chatOf('ancient')
  await shown(chat.messages).toContain(`echo: ${prompt}`)
  await chat.type('recall')
  await shown(chat.messages).toMatch(RegExp(`recall .*${prompt}`))
})
