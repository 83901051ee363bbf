import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { agentWatcher, allAgentsClosed, sessionFiles } from '../support/sessions.ts'

const ALICE = { token: 'token-of-alice' }
const BOB = { token: 'token-of-bob' }
const auth = {
  clients: [
    { id: 'alice', access: 'full', ...ALICE },
    { id: 'bob', access: 'full', ...BOB },
  ],
}

const secret = marker()
let dsh
let first

beforeAll(async () => {
  dsh = await startDsh({ config: { auth }, patch: [agentWatcher()] })
  first = await (await dsh.client(ALICE)).send(`Remember ${secret}`)
  expect(stateOf(first)).toBe('completed')
})

describe('a conversation recalls, in the same dsh session,', () => {
  async function expectRecall(identity = ALICE) {
    const sessions = sessionFiles(dsh)
    const task = await (await dsh.client(identity)).send('recall', { contextId: first.contextId })
    expect(answerOf(task)).toBe(secret)
    expect(sessionFiles(dsh)).toEqual(sessions)
  }

  test('in a follow-up', () => expectRecall())

  test('after a reload of the plugin', async () => {
    await dsh.reload()
    await expectRecall()
  })

  test('after a restart', async () => {
    await dsh.restart()
    await expectRecall()
  })

  test('after kill -9', async () => {
    await dsh.kill()
    await dsh.start()
    await expectRecall()
  })

  test('after its idle agent was evicted', async () => {
    await dsh.reload({ config: { auth, agent: { contextIdleTtlMs: 50 } } })
    await expectRecall()
    await allAgentsClosed(dsh)
    await expectRecall()
  })

  test("after its caller's token was rotated", async () => {
    const rotated = { token: 'new-token-of-alice' }
    await dsh.reload({ config: { auth: { clients: [{ ...auth.clients[0], ...rotated }] } } })
    await expectRecall(rotated)
    await dsh.reload({ config: { auth } })
  })
})

test.each([
  { who: 'another caller', identity: BOB },
  { who: 'the same caller in another tenant', identity: { ...ALICE, tenant: 'other' } },
])('$who with the same contextId recalls nothing and cannot see the task', async ({ identity }) => {
  const client = await dsh.client(identity)
  expect(answerOf(await client.send('recall', { contextId: first.contextId }))).toBe('nothing')
  await expect(client.get(first.id)).rejects.toThrow(/not found/i)
})

test('neither a prompt nor a token is logged', () => {
  for (const text of [secret, ALICE.token, BOB.token]) expect(dsh.output).not.toContain(text)
})
