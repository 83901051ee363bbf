import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf, type Client } from '../support/client.ts'
import { prepareDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { converse, directoryOf, typeInUi, ui, useTools, type ToolCall } from './support.ts'

const SECRET = marker()
const OUTSIDE = 'only files inside the working directory'
const token = (id: string) => `${id}-token-0123456789abcdef`
const settings = (agent = {}, owner = 'full') => ({
  agent,
  auth: {
    clients: [
      { id: 'alice', token: token('alice') },
      { id: 'bob', token: token('bob') },
      { id: 'owner', token: token('owner'), access: owner },
    ],
  },
})

let dsh: Dsh
let alice: Client
let own: string
/** Directories that are not Alice's, each holding `secret.txt`. */
let foreign: Record<string, string>

const as = (id: string, tenant?: string) => dsh.client({ token: token(id), tenant })

function plant(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}

beforeAll(async () => {
  dsh = await prepareDsh({ config: settings() })
  plant(join(dsh.home, 'AGENTS.md'), `Instructions: ${SECRET}`)
  plant(
    join(dsh.home, 'skills/deploy/SKILL.md'),
    `---\nname: deploy\ndescription: Skill ${SECRET}\n---\nBody ${SECRET}`,
  )
  await dsh.start()
  alice = await as('alice')
  own = await directoryOf(alice)
  foreign = { data: dsh.dataDirectory, home: dsh.home, bob: await directoryOf(await as('bob')) }
  for (const [name, directory] of Object.entries(foreign)) {
    plant(join(directory, 'secret.txt'), SECRET)
    mkdirSync(join(directory, 'inner'))
    symlinkSync(directory, join(own, name))
    symlinkSync(join(directory, 'inner'), join(own, `${name}-inner`))
    symlinkSync(join(directory, 'new.txt'), join(own, `${name}-dangling`))
  }
})

async function attempt(calls: ToolCall[], fields = {}) {
  const results = await useTools(dsh, alice, calls, fields)
  expect(dsh.model.requests.at(-1)!.transcript).not.toContain(SECRET)
  return results
}

async function expectConfined(fields: object) {
  const results = await attempt(
    [
      ['read', { file_path: join(dsh.home, 'secret.txt') }],
      ['bash', { command: 'echo ran', description: 'echo' }],
    ],
    fields,
  )
  expect(results).toEqual([expect.stringContaining(OUTSIDE), expect.stringContaining('not available')])
}

describe('an agent with workspace access', () => {
  test("works in a directory of its caller's own, one for each tenant", async () => {
    const tenant = await directoryOf(await as('alice', '../../x y'))
    expect(new Set([own, tenant, foreign.bob]).size).toBe(3)
    expect([own, tenant].map(dirname)).toEqual([`${dsh.home}-workspaces`, `${dsh.home}-workspaces`])
    const results = await attempt([
      ['write', { file_path: 'notes/a.txt', content: 'my note' }],
      ['read', { file_path: join(own, 'notes/../notes/a.txt') }],
      ['grep', { pattern: 'my note' }],
      ['glob', { pattern: '*.txt', path: 'notes' }],
    ])
    for (const result of results) expect(result).toContain('a.txt')
  })

  test.each(['data', 'home', 'bob'])('cannot reach %s by absolute path, .., link or search', async (name) => {
    const directory = foreign[name]!
    const ways = [directory, relative(own, directory), name, `${name}-inner/..`]
    const calls = ways.flatMap((way): ToolCall[] => [
      ['read', { file_path: `${way}/secret.txt` }],
      ['read_image', { file_path: `${way}/secret.txt` }],
      ['edit', { file_path: `${way}/secret.txt`, old_string: 'marker', new_string: 'changed' }],
      ['write', { file_path: `${way}/new.txt`, content: 'x' }],
      ['publish_artifact', { name: 'x', path: `${way}/secret.txt` }],
      ['grep', { pattern: 'marker', path: way }],
      ['glob', { pattern: '*', path: way }],
    ])
    const results = await attempt([...calls, ['write', { file_path: `${name}-dangling`, content: 'x' }]])
    for (const result of results) expect(result).toContain(OUTSIDE)

    const searches = await attempt([
      ['grep', { pattern: 'marker', include: `${name}/*` }],
      ['glob', { pattern: '**/secret.txt' }],
      ['glob', { pattern: `${relative(own, directory)}/*` }],
      ['glob', { pattern: `${directory}/*` }],
    ])
    expect(searches.join()).not.toContain('secret.txt')
    expect(readFileSync(join(directory, 'secret.txt'), 'utf8')).toBe(SECRET)
    expect(existsSync(join(directory, 'new.txt'))).toBe(false)
  })

  test('is offered only the allowed tools, and refused every other that a full caller has', async () => {
    const toolsOf = async (client: Client) => {
      const prompt = marker()
      await client.send(prompt)
      return dsh.model.requestsFor(prompt)[0]!.tools
    }
    const offered = await toolsOf(alice)
    expect(offered.join(' ')).toBe(
      'ask_user_question edit glob grep publish_artifact read read_image todo_write write',
    )
    const others = (await toolsOf(await as('owner'))).filter((tool) => !offered.includes(tool))
    expect(others).toEqual(expect.arrayContaining(['bash', 'subagent', 'skill', 'web_search']))
    for (const result of await attempt(others.map((tool) => [tool, {}])))
      expect(result).toContain('not available')
  })

  test('has its approvals refused', async () => {
    const escalation = { sandbox_permissions: 'danger-full-access', justification: 'please' }
    const task = await alice.send(call('write', { file_path: 'approved.txt', content: 'x', ...escalation }))
    expect(stateOf(task)).toBe('completed')
    expect(existsSync(join(own, 'approved.txt'))).toBe(false)
  })

  test("is shown none of the host's instructions, skills or other sessions", async () => {
    const { sessionId } = await converse(dsh, await as('bob'), `Bob says ${SECRET}`)
    const mention = `@[bob](dsh-session:${Buffer.from(JSON.stringify(sessionId)).toString('base64url')})`
    const seenBy = async (client: Client) => {
      await client.send(`/deploy ${mention} @${dsh.home}/secret.txt`)
      return dsh.model.requests.at(-1)!.transcript
    }
    const byOwner = await seenBy(await as('owner'))
    for (const source of ['Instructions:', 'Skill', 'Body']) expect(byOwner).toContain(`${source} ${SECRET}`)
    const byAlice = await seenBy(alice)
    expect(byAlice).not.toContain(SECRET)
    expect(byAlice).not.toContain(new URL(dsh.uiUrl).host)

    // A mention is a gesture of the UI, and plain text in anyone's task.
    expect(byOwner).not.toContain(`Bob says ${SECRET}`)
    await typeInUi(dsh, (await converse(dsh, await as('owner'))).sessionId, mention)
    await until(() => dsh.model.requests.at(-1)!.transcript.includes(`Bob says ${SECRET}`))
  })
})

describe('after a reload', () => {
  const reload = async (config: object) => {
    await dsh.reload({ config })
    alice = await as('alice')
  }

  test('a resumed agent and one borrowed from the UI are confined too', async () => {
    const note = marker()
    const resumed = await converse(dsh, alice)
    const borrowed = await converse(dsh, alice, note)
    await reload(settings())
    await ui(dsh, 'session.models', { sessionId: borrowed.sessionId })
    await expectConfined({ contextId: resumed.contextId })
    await expectConfined({ contextId: borrowed.contextId })

    // The UI's agent outlives the plugin, which must have given back all that it added.
    await reload(settings())
    await expectConfined({ contextId: borrowed.contextId })
    expect(answerOf(await alice.send('recall', { contextId: borrowed.contextId }))).toBe(note)
  })

  test('a caller that lost full access cannot go on in the shared workspace', async () => {
    const { contextId } = await converse(dsh, await as('owner'))
    await reload(settings({}, 'workspace'))
    const prompt = marker()
    const task = await (await as('owner')).send(prompt, { contextId })
    expect(statusTextOf(task)).toContain("not the caller's own")
    expect(dsh.model.requestsFor(prompt)).toEqual([])
  })

  test("the minimal preset's editor stays inside as well", async () => {
    await reload(settings({ preset: 'minimal' }))
    const results = await attempt([
      ['str_replace_editor', { command: 'create', path: join(own, 'made.txt'), file_text: 'x' }],
      ['str_replace_editor', { command: 'view', path: join(own, 'home/secret.txt') }],
      ['str_replace_editor', { command: 'view', path: own }],
    ])
    expect(results).toEqual(['created', OUTSIDE, 'may not list'].map((text) => expect.stringContaining(text)))
  })

  test('a preset that works through code is refused', async () => {
    await reload(settings({ preset: 'code' }))
    expect(statusTextOf(await alice.send('hello'))).toContain('may not run code')
  })
})
