import { expect, test, vi } from 'vitest'
import { runtimeSettingsOf } from '../../src/config/config.ts'
import { Secrets } from '../../src/common/secrets.ts'
import { TokenBudgets } from '../../src/runtime/admission/token-budgets.ts'
import { AgentRunner } from '../../src/runtime/conversation/agent-runner.ts'
import { caller } from './support.ts'

const EVENING = Date.parse('2027-03-01T23:00:00Z')
const auth = {
  clients: [
    { id: 'limited', maxTokensPerDay: 100 },
    { id: 'free', maxTokensPerDay: null },
  ],
  jwt: { maxTokensPerDay: 100 },
}

const config: any = { auth, store: {}, agent: {}, agents: [{ id: 'frugal', maxTokensPerTask: 10 }] }

function budgetsWith(tokensOn: () => Promise<number>) {
  return new TokenBudgets(
    runtimeSettingsOf(config),
    { now: () => EVENING } as any,
    () => ({ usage: { tokensOn } }) as any,
  )
}

test.each([caller('free'), caller('limited', 'hub')])(
  '$door:$id has no budget, and costs no query and no wait',
  async (free) => {
    const tokensOn = vi.fn(async () => 1000)
    const budgets = budgetsWith(tokensOn)
    await budgets.admit(free)
    expect(await budgets.check(free, 1000, new Promise(() => {}))).toBeUndefined()
    expect(tokensOn).not.toHaveBeenCalled()
  },
)

test.each(['limited', 'jwt:https://issuer.example#ada'])(
  '%s is told to return at midnight UTC',
  async (id) => {
    await budgetsWith(async () => 99).admit(caller(id))
    await expect(budgetsWith(async () => 100).admit(caller(id))).rejects.toMatchObject({
      reason: 'overBudget',
      retryAfterMs: 3_600_000,
      message: expect.stringContaining('2027-03-02T00:00:00.000Z'),
    })
  },
)

test("a named agent's own budget holds for its tasks", async () => {
  const budgets = budgetsWith(async () => 0)
  const check = (tokens: number) =>
    budgets.check({ ...caller('free'), agent: 'frugal' }, tokens, Promise.resolve())
  expect(await check(9)).toBeUndefined()
  expect(await check(10)).toMatchObject({ code: 'BUDGET_EXCEEDED' })
})

test('a budget that cannot be read lets nothing through', async () => {
  const budgets = budgetsWith(() => Promise.reject(new Error('the disk is gone')))
  await expect(budgets.admit(caller('limited'))).rejects.toMatchObject({ reason: 'unavailable' })
})

test('what a subagent from before a question spends after it counts towards its task, and towards no other', async () => {
  const turns: any[] = []
  const agent = { run: async (_prompt, turn) => (turns.push(turn), { kind: 'completed', answer: '' }) }
  const services: any = {
    secrets: new Secrets(),
    tokenBudgets: budgetsWith(async () => 0),
    heldSessions: { open: async () => agent },
    ownership: { leaseOf() {} },
    journal: () => ({ tasks: { lastMessage: async () => ({ parts: [] }) } }),
  }
  const runner = new AgentRunner(services, { report() {} } as any, () => false)
  const effect = (id: string): any => ({
    task: { id, contextId: 'c', title: id, caller: { ...caller('free'), agent: 'frugal' } },
  })
  await runner.open(effect('asks'))
  for (const id of ['asks', 'asks', 'next']) await runner.run(effect(id))
  const [beforeQuestion, afterAnswer, ofNextTask] = turns
  const usage = { inputTokens: 6, cacheReadTokens: 0, outputTokens: 0, reasoningTokens: 0 }

  beforeQuestion.spend(usage)
  afterAnswer.spend(usage)

  for (const turn of [beforeQuestion, afterAnswer])
    expect(await turn.checkBudget()).toMatchObject({ failure: { code: 'BUDGET_EXCEEDED' } })
  expect(await ofNextTask.checkBudget()).toBeUndefined()
})
