import { expect, test } from 'vitest'
import { settingsOfAgent } from '../../src/common/agents.ts'
import { isLive } from '../../src/config/changes.ts'
import { loadConfig } from '../../src/config/config.ts'

const client = { id: 'ci', token: 'token-of-ci' }
const jwt = { issuer: 'https://login.example.com', audience: 'node' }

test('a named agent falls back on the top-level settings, key by key', () => {
  const agent = { model: 'small', instructions: 'Be brief.' }
  const config = loadConfig({ agent, agents: [{ id: 'review', model: 'large' }] }, {})
  expect(settingsOfAgent(config, 'review')).toMatchObject({ model: 'large', instructions: 'Be brief.' })
  expect(settingsOfAgent(config, undefined)).toMatchObject(agent)
  expect(settingsOfAgent(config, 'other')).toBeUndefined()
})

test.each([
  ...['Billing', 'a/b', '..', '', 'default', 'tasks', 'a'.repeat(65)].map(
    (id) => [{ agents: [{ id }] }, 'agents[0].id: takes up to 64'] as const,
  ),
  [{ agents: [{ id: 'a' }, { id: 'a' }] }, 'agents[1].id: takes an id that no other agent has'],
  [{ agents: [{ id: 'a', maxConcurrentTasks: 2 }] }, 'agents[0].maxConcurrentTasks: unknown key'],
  [{ agents: [{ id: 'a', provider: 'other' }] }, 'agents[0].provider: goes only with a model'],
  [{ agent: { provider: 'other' } }, 'agent.provider: goes only with agent.model'],
  [{ auth: { clients: [{ ...client, agents: ['a'] }] } }, 'auth.clients[0].agents: takes only default and'],
  [{ auth: { jwt: { ...jwt, agents: ['a'] } } }, 'auth.jwt.agents: takes only default and'],
  [
    { auth: { jwt: { ...jwt, grants: [{ claim: 'team', value: 'x', agents: ['default'] }] } } },
    'auth.jwt.grants[0].agents: goes only with auth.jwt.agents',
  ],
])('%j is refused', (row, problem) => {
  expect(() => loadConfig(row, {})).toThrow(problem)
})

test("only an agent's directory reopens the node", () => {
  const keys = ['id', 'card.skills[].id', 'model', 'sandboxMode', 'cwd']
  expect(keys.filter((key) => !isLive(`agents[].${key}`))).toEqual(['cwd'])
})
