/** Other people's clients, unmodified, against real dsh. Two of them cannot send a token, so the node asks for none. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { beforeAll, beforeEach, describe, expect, test, vi } from 'vitest'
import { ASK_TOOL } from '../a2a/support.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { askUser } from '../support/prompts.ts'
import { adk, DRIVERS, type Chat } from './drivers.ts'
import { installClients } from './install.ts'

const HEARTBEAT_MS = 20

let dsh: Dsh

beforeAll(async () => {
  await installClients()
  const config = { auth: { mode: 'none' }, server: { heartbeatIntervalMs: HEARTBEAT_MS } }
  dsh = await startDsh({ ui: false, patch: ASK_TOOL, config })
  // Vercel's provider prints every event.
  vi.spyOn(console, 'log').mockReturnValue()
  vi.stubGlobal('AI_SDK_LOG_WARNINGS', false)
}, 600_000)

describe.each(Object.entries(DRIVERS))('%s', (_name, { open, streams, showsQuestions }) => {
  let chat: Chat

  beforeEach(async () => {
    chat = await open(dsh.url)
  })

  async function askForApproval() {
    const path = join(dsh.workspace, marker())
    const escalation = { sandbox_permissions: 'danger-full-access', justification: 'the test asks for it' }
    const shown = await chat.say(call('write', { file_path: path, content: '', ...escalation }))
    if (showsQuestions) expect(shown).toContain('asks for approval to run write')
    return { wasWritten: () => existsSync(path) }
  }

  test('gets an answer, and a follow-up remembers it', async () => {
    const word = marker()
    expect(await chat.say(word)).toBe(`echo: ${word}`)
    expect(await chat.say('recall')).toBe(word)
  })

  test.runIf(streams)('gets the whole of a stream that falls quiet', async () => {
    const held = dsh.model.hold({ before: ['first '], after: ['second'] })
    const answer = chat.say(held.prompt)
    await held.reached()
    await sleep(10 * HEARTBEAT_MS)
    held.release()
    expect(await answer).toBe('first second')
  })

  test('ends with the answer on a line of its own, after narration and a tool call', async () => {
    const prompt = marker()
    dsh.model.on(prompt, ({ toolResults }) =>
      toolResults.length > 0
        ? 'The verdict.'
        : ['Let me look.', { tool: 'glob', arguments: { pattern: '*' } }],
    )
    expect(await chat.say(prompt)).toMatch(/^(Let me look\.\n+)?The verdict\.$/)
  })

  test("answers the agent's question", async () => {
    const shown = await chat.say(askUser('Which folder?', 'staging', 'production'))
    if (showsQuestions) expect(shown).toContain('Which folder?')
    expect(await chat.say('staging')).toBe('echo: The user answered your question:\nstaging')
  })

  test('is asked again after an unclear answer to an approval, and grants it in everyday words', async () => {
    const { wasWritten } = await askForApproval()
    const shown = await chat.say('What would that do?')
    if (showsQuestions) expect(shown).toContain('approval to run write')
    expect(wasWritten()).toBe(false)
    await chat.say('好的')
    expect(wasWritten()).toBe(true)
  })

  test('refuses an approval, in words that reach the agent', async () => {
    const { wasWritten } = await askForApproval()
    const words = `No, use the ${marker()} folder instead`
    await chat.say(words)
    expect(wasWritten()).toBe(false)
    expect(dsh.model.requests.at(-1)!.transcript).toContain(words)
  })
})

test('ADK sends a token through a client factory of the SDK', async () => {
  await dsh.reload({ config: {} })
  expect(await (await adk(dsh.url, dsh.token!)).say('hello')).toBe('echo: hello')
})
