import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { besideBystander, BYSTANDER, client, SMALL_HEAP, tokenOf } from '../support/bystander.ts'
import { answerOf, stateOf, statusTextOf, type Client } from '../support/client.ts'
import { prepareDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { directoryOf, useTools, type ToolCall } from './support.ts'

const MIB = 1024 * 1024
const auth = { clients: [client('alice'), client('owner', { access: 'full' }), BYSTANDER] }

let dsh: Dsh
let temporary: string

beforeAll(async () => {
  dsh = await prepareDsh({ config: { auth } })
  temporary = join(dsh.root, 'tmp')
  mkdirSync(temporary)
  await dsh.start({ env: { ...SMALL_HEAP, TMPDIR: temporary } })
})

const as = (id: string) => dsh.client({ token: tokenOf(id) })
const rows = (count: number) =>
  Array.from({ length: count }, (_, row) => `${row},name ${row},${row % 97}\n`).join('')
const read = (file_path: string): ToolCall => ['read', { file_path, limit: 1 }]
const replace = (file_path: string, old_string: string, new_string: string): ToolCall => [
  'edit',
  { file_path, old_string, new_string, replace_all: true },
]
const filesIn = (directory: string) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name !== '.gitignore')
    .map((entry) => join(entry.parentPath, entry.name))
const spilledByDsh = () => filesIn(temporary).filter((path) => path.includes('spill'))
const spillIn = (result: string) => /stored at: (\S+)\. /.exec(result)![1]!

describe.each(['alice', 'owner'])("%s's agent", (id) => {
  let caller: Client
  let own: string
  beforeAll(async () => {
    caller = await as(id)
    own = await directoryOf(caller)
  })
  const use = (calls: ToolCall[], fields = {}) =>
    besideBystander(dsh, () => useTools(dsh, caller, calls, fields))
  const plant = (text: string) => {
    const path = join(own, marker())
    writeFileSync(path, text)
    return path
  }

  // dsh's own comparison of the larger file would take hours.
  test.each([10_000, 300_000])('replaces every comma in %i rows', async (count) => {
    const path = plant(rows(count))
    const [, result] = await use([read(path), replace(path, ',', ';')])
    expect(result).toContain('All occurrences were successfully replaced')
    expect(readFileSync(path, 'utf8') === rows(count).replaceAll(',', ';')).toBe(true)
  })

  test('writes a large file over another', async () => {
    const path = plant(rows(100_000))
    const content = rows(100_000).replaceAll(',', ';')
    const [, result] = await use([read(path), ['write', { file_path: path, content }]])
    expect(result).toContain('Updated file')
    expect(readFileSync(path, 'utf8') === content).toBe(true)
  })

  test('is told why an edit would cost too much, and the file stays as it was', async () => {
    const [csv, same, huge] = [rows(10_000), 'a'.repeat(8 * MIB), 'a\n'.repeat(6 * MIB)].map(plant)
    const results = await use([
      read(csv!),
      read(same!),
      replace(csv!, ',', 'x'.repeat(50_000)),
      replace(same!, `b${'a'.repeat(100_000)}`, 'c'),
      replace(huge!, 'a', 'b'),
    ])
    const reasons = ['would make the file larger than', 'give a shorter one', 'takes no file that is larger']
    expect(results.slice(2)).toEqual(reasons.map((reason) => expect.stringContaining(reason)))
    expect(readFileSync(csv!, 'utf8') === rows(10_000)).toBe(true)
  })

  test('can read what its searches spilled, of which only the latest is kept', async () => {
    const path = plant(`${'needle '.repeat(14)}\n`.repeat(50_000))
    const contextId = (await caller.send('hello')).contextId
    const greps = Array.from({ length: 10 }, (_, n): ToolCall => ['grep', { pattern: `needle|${n}`, path }])
    const results = await use(greps, { contextId })
    expect(results[9]).toContain('the first 250 of 50000')

    const spilled = spillIn(results[9]!)
    expect(dirname(dirname(spilled))).toBe(id === 'alice' ? own : dsh.dataDirectory)
    const [last] = await use([['read', { file_path: spilled, offset: 50_000 }]], { contextId })
    expect(last).toContain(':50000: needle')
    const kept = filesIn(dirname(spilled)).reduce((sum, file) => sum + statSync(file).size, 0)
    expect(kept).toBeLessThanOrEqual(16 * MIB)
    expect(spilledByDsh()).toEqual([])
  })

  test('can read a result that dsh itself found too long', async () => {
    const path = plant(`${'wide '.repeat(300)}\n`.repeat(200))
    const [result] = await use([['grep', { pattern: 'wide', path }]])
    expect(readFileSync(spillIn(result!), 'utf8')).toContain('Line 200: wide')
    expect(spilledByDsh()).toEqual([])
  })

  test('gets the beginning of a search without end, long lines cut, and the faults of a bad one', async () => {
    const many = join(own, marker())
    mkdirSync(many)
    for (let index = 0; index < 300; index++) writeFileSync(join(many, `${index}.txt`), '')
    const results = await use([
      ['grep', { pattern: '.', path: plant('a\n'.repeat(5 * MIB)) }],
      ['grep', { pattern: '.', path: plant('a'.repeat(30 * MIB)) }],
      ['glob', { pattern: '*.txt', path: many }],
      ['grep', { pattern: 'a', path: plant('a\0b\n') }],
      ['grep', { pattern: 'absent', path: many }],
      ['grep', { pattern: '(' }],
      ['grep', {}],
    ])
    const expected = [
      '250 of over',
      'Found 1 match',
      '100 of 300',
      'binary file',
      'No matches',
      'regex parse',
      'invalid',
    ]
    expect(results).toEqual(expected.map((text) => expect.stringContaining(text)))
  })

  test('sends the model no half of an emoji', async () => {
    const { contextId } = await caller.send(call('read', { file_path: plant(`a${'😀'.repeat(1500)}`) }))
    const prompt = marker()
    await caller.send(prompt, { contextId })
    const { transcript } = dsh.model.requestsFor(prompt)[0]!
    expect(transcript).toContain('😀\uFFFD... (line truncated')
    expect(transcript.isWellFormed()).toBe(true)
  })
})

const shellOutput = () => filesIn(temporary).filter((path) => path.includes('dsh-subprocess'))

test("of a full caller's long shell output, only the latest is kept", async () => {
  const calls = [1, 2, 3, 4, 5].map((n): ToolCall => [
    'bash',
    { command: `yes ${n} | head -c 60M`, description: 'test' },
  ])
  await besideBystander(dsh, async () => useTools(dsh, await as('owner'), calls))
  await until(() => shellOutput().length === 4)
})

test("a subagent's edit is as short", async () => {
  const path = join(dsh.workspace, marker())
  writeFileSync(path, rows(200_000))
  const prompt = marker()
  const steps = [read(path), replace(path, ',', ';')].map(([tool, args]) => ({ tool, arguments: args }))
  dsh.model.on(prompt, ({ toolResults, prompt: latest }) => {
    if (toolResults.length > 0) return 'done'
    return latest.startsWith('delegate')
      ? { tool: 'subagent', arguments: { description: 'edit', prompt } }
      : steps
  })
  await besideBystander(dsh, async () => (await as('owner')).send(`delegate ${prompt}`))
  expect(readFileSync(path, 'utf8')).not.toContain(',')
})

test('a task fails if its model reports an error halfway, and not if the answer only speaks of one', async () => {
  const alice = await as('alice')
  const [broken, quoting] = [marker(), marker()]
  dsh.model.on(broken, ['Half an', { error: 'overloaded' }])
  dsh.model.on(quoting, '\ndata: {"error": "quoted"}\n')
  const task = await besideBystander(dsh, () => alice.send(broken))
  expect([stateOf(task), answerOf(task)]).toEqual(['failed', 'Half an'])
  expect(statusTextOf(task)).toContain('the model broke off its answer: overloaded')
  expect(stateOf(await alice.send(quoting, { contextId: task.contextId }))).toBe('completed')
})

test('many reads of a large answer at once hold up no other caller', async () => {
  const [alice, prompt] = [await as('alice'), marker()]
  dsh.model.on(prompt, 'word '.repeat(1_200_000))
  const { id } = await alice.send(prompt)
  const lengthOrRefusal = () => alice.get(id).then((task) => answerOf(task).length, String)
  const results = await besideBystander(dsh, () => Promise.all(Array.from({ length: 120 }, lengthOrRefusal)))
  expect(results).toContain(6_000_000)
  for (const result of results) expect(String(result)).toMatch(/^6000000$|bytes of memory/)
})

describe('after a reload', () => {
  beforeAll(() => dsh.reload({ config: { auth, agent: { contextIdleTtlMs: 0 } } }))

  test('spilled output is gone, as it is whenever its agent is released', async () => {
    const alice = await as('alice')
    const own = await directoryOf(alice)
    writeFileSync(join(own, 'rows.csv'), rows(1000))
    const [result] = await useTools(dsh, alice, [['grep', { pattern: 'name', path: 'rows.csv' }]])
    await until(() => filesIn(dirname(spillIn(result!))).length === 0)
    expect(filesIn(join(dsh.dataDirectory, '.a2a-spill'))).toEqual([])
    expect(shellOutput()).toEqual([])
  })

  test("the minimal preset's editor refuses a file that it would take apart into millions", async () => {
    const path = join(await directoryOf(await as('alice')), marker())
    writeFileSync(path, '\n'.repeat(9 * MIB))
    await dsh.reload({ config: { auth, agent: { preset: 'minimal' } } })
    const view: ToolCall = ['str_replace_editor', { command: 'view', path }]
    const [result] = await besideBystander(dsh, async () => useTools(dsh, await as('alice'), [view]))
    expect(result).toContain('more than 200000 lines')
  })
})

test('the long shell output that a crash leaves is removed at the next start', async () => {
  await dsh.reload({ config: { auth } })
  await useTools(dsh, await as('owner'), [['bash', { command: 'yes | head -c 1M', description: 'test' }]])
  await dsh.kill()
  expect(shellOutput()).toHaveLength(1)
  await dsh.start()
  await until(() => shellOutput().length === 0)
})
