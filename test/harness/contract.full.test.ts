/**
 * What `src/runtime/ports/agents.ts` promises, clause by clause, on real dsh. With `DSH_NODE_MODULES` set to another
 * dsh's `node_modules`, the failures are what a port to that host has to mend.
 */
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { randomUUID } from 'node:crypto'
import { dirname, join } from 'node:path'
import { zstdCompressSync } from 'node:zlib'
import { beforeAll, describe, expect, test } from 'vitest'
import { call, marker } from '../support/model.ts'
import { askToRun, askUser } from '../support/prompts.ts'
import { sessionFiles } from '../support/sessions.ts'
import { promptOf, startPort, type Port } from './port.ts'

let port: Port

beforeAll(async () => {
  port = await startPort()
})

const logOf = ({ sessionId }) => sessionFiles(port.dsh).find((path) => path.includes(sessionId))!
const shell = (command: string, more = {}) => call('bash', { command, description: 'Run', ...more })
const unavailable = (cause: string) => ({
  failure: { code: 'A2A_HISTORY_UNAVAILABLE', message: expect.stringContaining(cause) },
})

/** A closed session that has heard a secret. */
async function storedSession(request = {}) {
  const secret = marker()
  const agent = await port.open(request)
  await agent.run(secret)
  const stored = { binding: agent.binding, historyLength: await agent.flush() }
  await agent.dispose()
  return { secret, stored, log: logOf(agent.binding) }
}

describe('placing', () => {
  test('gives the default workspace and preset, and creates no session', async () => {
    const before = sessionFiles(port.dsh)
    expect(await port.place()).toEqual({ cwd: port.dsh.workspace, presetId: 'standard' })
    expect(sessionFiles(port.dsh)).toEqual(before)
  })

  test('finds a workspace by its path, and refuses an unknown one', async () => {
    expect(await port.locate(port.dsh.workspace)).toMatchObject({ cwd: port.dsh.workspace })
    await expect(port.locate('no such title')).rejects.toMatchObject({ reason: 'invalid' })
  })
})

describe('opening', () => {
  test('resolves once the session is on disk, with all the private state of dsh in place', async () => {
    const agent = await port.open()
    expect(logOf(agent.binding)).toBeDefined()
    expect(port.dsh.faults).toEqual([])
  })

  test.each(['its length', 'no length'])('resumes a stored session, given %s', async (given) => {
    const { secret, stored } = await storedSession()
    const agent = await port.open(given === 'no length' ? { binding: stored.binding } : stored)
    expect(await agent.run('recall')).toEqual({ kind: 'completed', answer: secret })
    expect(await agent.flush()).toBeGreaterThan(stored.historyLength)
  })

  test('moves a session whose directory has gone to the bound one', async () => {
    const [cwd, moved] = [join(port.dsh.workspace, marker()), join(port.dsh.workspace, marker())]
    mkdirSync(cwd)
    const binding = { ...(await port.place()), cwd, sessionId: randomUUID() }
    const { secret, stored } = await storedSession({ binding })
    renameSync(cwd, moved)
    const agent = await port.open({ ...stored, binding: { ...binding, cwd: moved } })
    expect((await agent.run('recall')).answer).toContain(secret)
    expect((await agent.run(shell('pwd'))).answer).toContain(moved)
  })

  test('rejects a session that is shorter than recorded, damaged or missing, and says which', async () => {
    const { stored, log } = await storedSession()
    const longer = { ...stored, historyLength: stored.historyLength + 100 }
    await expect(port.open(longer)).rejects.toMatchObject(unavailable('shorter than recorded'))
    writeFileSync(log, 'not a session')
    await expect(port.open(stored)).rejects.toMatchObject(unavailable('damaged'))
    rmSync(log)
    await expect(port.open(stored)).rejects.toMatchObject(unavailable('missing'))
  })

  test.each([
    ['in place of the old one', 'session.v99.jsonl.zstd', false],
    ['beside the old one', 'session.v99.jsonl.zstd', true],
    ['under the old name', 'session.jsonl.zstd', false],
  ])("rejects a session with a newer dsh's log %s, and names that cause", async (_, name, keepsOld) => {
    const { stored, log } = await storedSession()
    if (!keepsOld) rmSync(log)
    const header = { type: 'session', version: 99, id: stored.binding.sessionId }
    writeFileSync(join(dirname(log), name), zstdCompressSync(`${JSON.stringify(header)}\n`))
    await expect(port.open(stored)).rejects.toMatchObject(unavailable('a newer dsh, in format 99'))
    rmSync(dirname(log), { recursive: true })
  })
})

describe('a turn', () => {
  test('streams its text before it ends, and reports its steps and tokens', async () => {
    const agent = await port.open()
    const held = port.dsh.model.hold({ before: ['first '], after: ['second'] })
    const result = agent.run(held.prompt)
    await agent.hears('text')
    held.release()
    expect(await result).toEqual({ kind: 'completed', answer: 'first second' })
    expect((await agent.heard('text')).join('')).toBe('first second')
    const steps = (await agent.heard('progress')).map(({ type }) => type)
    expect(steps.filter((type) => type !== 'agent/status')).toEqual([
      'turn/start',
      'step/start',
      'step/end',
      'turn/end',
    ])
    expect((await agent.heard('spend'))[0].outputTokens).toBeGreaterThan(0)
  })

  test("tells a tool's error from its success", async () => {
    const agent = await port.open()
    const file_path = marker()
    const erred = async () => (await agent.heard('progress')).find(({ type }) => type === 'tool/result').error
    await agent.run(call('read', { file_path }))
    expect(await erred()).toBe(true)
    await agent.run(call('write', { file_path, content: 'text' }))
    expect(await erred()).toBe(false)
    expect(await agent.heard('finishStep')).toHaveLength(1)
  })

  test('charges edits and reads to the pacing, before the checkpoint of the next model call', async () => {
    const agent = await port.open()
    const [file_path, content] = [marker(), 'x'.repeat(1000)]
    const prompt = call('write', { file_path, content })
    await agent.run(prompt)
    expect(await agent.heard('charge')).toEqual([5000])

    const reading = call('read', { file_path, limit: 1 })
    const running = agent.run(reading, ['checkpoint'])
    await agent.hears('checkpoint').then(agent.reply)
    await agent.hears('checkpoint', 2)
    expect(await agent.heard('charge')).toEqual([1000])
    expect(port.dsh.model.requestsFor(reading)).toHaveLength(1)

    await agent.reply()
    expect(await running).toMatchObject({ kind: 'completed' })
  })

  test("runs a step's reads one at a time, each after the wait for the last", async () => {
    const agent = await port.open()
    const [file_path, prompt] = [marker(), marker()]
    await agent.run(call('write', { file_path, content: 'x'.repeat(1000) }))
    const read = { tool: 'read', arguments: { file_path } }
    port.dsh.model.on(prompt, ({ toolResults }) => (toolResults.length > 0 ? 'done' : [read, read, read]))
    const running = agent.run(prompt, ['keepPace'])
    for (let reads = 0; reads < 3; reads++) {
      await agent.hears('keepPace', reads + 1)
      expect([(await agent.heard('keepPace')).length, (await agent.heard('charge')).length]).toEqual([
        reads + 1,
        reads,
      ])
      await agent.reply()
    }
    expect(await running).toMatchObject({ kind: 'completed' })
  })

  test("resolves with the model's failure", async () => {
    const prompt = marker()
    port.dsh.model.on(prompt, ['half', { end: 'max-tokens' }])
    const result = await (await port.open()).run(prompt)
    expect(result).toMatchObject({ kind: 'failed', failure: { code: 'MAX_TOKENS' }, answer: 'half' })
  })

  test('can be stopped, and the agent runs the next', async () => {
    const agent = await port.open()
    const result = agent.run(port.dsh.model.hold({ before: ['so far'] }).prompt)
    await agent.hears('text')
    await agent.stop()
    expect(await result).toEqual({ kind: 'stopped', answer: 'so far' })
    expect((await agent.run('again')).answer).toBe('echo: again')
  })

  test('ends with a question, whose answer is the next prompt', async () => {
    const agent = await port.open()
    const { kind, request } = await agent.run(askUser('Which?'))
    expect([kind, request.questions[0].question]).toEqual(['asked', 'Which?'])
    expect((await agent.run({ ...promptOf('teal'), answers: request })).answer).toContain('teal')
  })

  test('publishes an artifact', async () => {
    const agent = await port.open()
    const path = `${marker()}.txt`
    writeFileSync(join(agent.binding.cwd, path), 'contents')
    await agent.run(call('publish_artifact', { name: 'report', path }))
    expect(await agent.heard('publish')).toMatchObject([{ name: 'report' }])
  })

  test('waits for its subagent, and for the turn that the result starts', async () => {
    const agent = await port.open()
    const [prompt, child] = [marker(), port.dsh.model.hold()]
    const start = { description: 'work', prompt: child.prompt, run_in_background: true }
    port.dsh.model.on(prompt, ({ toolResults }) =>
      toolResults.length > 0 ? 'waiting' : { tool: 'subagent', arguments: start },
    )
    const result = agent.run(prompt)
    await agent.hears('text')
    child.release()
    expect(await result).toMatchObject({ kind: 'completed', answer: expect.stringContaining('released') })
    expect(await agent.heard('background')).toContain('subagent')
  })

  test('reports a job that it leaves running', async () => {
    const agent = await port.open()
    await agent.run(shell('sleep 600', { run_in_background: true }))
    expect(await agent.heard('background')).toEqual(['bash'])
    await agent.dispose()
  })

  test('keeps a confined caller to its directory, and tells its model of no tool that it may not use', async () => {
    const agent = await port.open({ access: 'workspace' })
    const file_path = join(port.dsh.root, 'outside.txt')
    writeFileSync(file_path, 'secret')
    expect((await agent.run(call('read', { file_path }))).answer).toContain('only files inside')
    expect(port.dsh.model.requests.at(-1)!.tools).not.toContain('bash')
  })
})

describe('a turn that is dropped', () => {
  // There is a checkpoint before the first model call, one before the command, and one before the next model call.
  test.each([
    ['before', 2],
    ['after', 3],
  ])('at the checkpoint %s a command is continued, and runs that command once', async (when, count) => {
    const first = await port.open()
    const file = join(first.binding.cwd, marker())
    const prompt = promptOf(shell(`echo ran >> ${file}`))
    const result = first.run(prompt, ['checkpoint'])
    for (let passed = 1; passed < count; passed++) await first.hears('checkpoint', passed).then(first.reply)
    await first.hears('checkpoint', count)
    expect(existsSync(file)).toBe(when === 'after')
    const seq = (await first.heard('checkpoint')).at(-1)
    const historyLength = await first.flush()
    await first.dispose()
    expect((await result).kind).toBe('interrupted')

    const second = await port.open({ binding: first.binding, historyLength, wasInterrupted: true })
    const continuation = when === 'before' ? { heldCall: { seq } } : {}
    expect((await second.run({ ...prompt, continuation })).kind).toBe('completed')
    expect(readFileSync(file, 'utf8')).toBe('ran\n')
  })
})

test('under the read-only mode of the settings, a write waits for approval and obeys it', async () => {
  const agent = await (await startPort({ agent: { sandboxMode: 'read-only' } })).open()
  for (const granted of [false, true]) {
    const file = join(agent.binding.cwd, marker())
    const result = agent.run(askToRun(`touch ${file}`), ['approve'])
    await expect.poll(async () => JSON.stringify(await agent.heard('approve'))).toContain(file)
    await agent.reply({ granted })
    expect((await result).kind).toBe('completed')
    expect(existsSync(file)).toBe(granted)
  }
})
