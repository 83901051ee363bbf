import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { quote } from '../../src/operator/first-command.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { CLI, runProgram } from '../support/program.ts'
import { askUser } from '../support/prompts.ts'
import { cli, cliJson, spawnCli } from './support.ts'

let dsh

beforeAll(async () => {
  dsh = await startDsh()
})

const commandLine = (...args: string[]) =>
  [process.execPath, CLI, ...args, '--home', dsh.home].map(quote).join(' ')

describe('standard input', () => {
  test('joins the message', async () => {
    const { stdout } = await cli(dsh, ['send', 'review', 'this'], { input: '\uFEFF+ 新的一行\n' })
    expect(stdout).toContain('review this\n\n+ 新的一行\n')
  })

  test('is waited for, however slow the command that writes it', async () => {
    const gate = join(temporaryDirectory(), 'gate')
    const writer = `until [ -e ${gate} ]; do sleep 0.05; done; echo late`
    const shell = runProgram('bash', ['-c', `(${writer}) | ${commandLine('send', 'review')}`])
    await shell.printed(/Waiting for standard input/)
    writeFileSync(gate, '')
    expect(await shell.exited).toBe(0)
    expect(shell.stdout).toContain('review\n\nlate')
  })

  test('that a calling program leaves open and unused does not hold the message up', async () => {
    const sending = spawnCli(dsh, ['send', 'hello'], {}, null)
    expect(await sending.exited).toBe(0)
    expect(sending.stderr).toContain('sent without it')
  })

  test('is never the answer to a question, nor a part of one', async () => {
    const prompt = marker()
    const asking = { tool: 'ask_user_question', arguments: { questions: [{ id: 'q', question: 'Deploy?' }] } }
    dsh.model.on(prompt, asking)
    const asked = await cli(dsh, ['send', prompt], { input: 'yes\n' })
    expect(asked.code).toBe(4)
    const [, taskId] = /--task (\S+)/.exec(asked.stderr)!
    await cli(dsh, ['send', '--task', taskId, 'later'], { input: 'yes\n' })
    const { messages } = await cliJson(dsh, 'tasks', taskId)
    expect(messages[2]).toEqual({ from: 'caller', text: 'later' })
  })

  test.each([Buffer.from([0xc4, 0xe3, 0xba, 0xc3]), Buffer.from('hello', 'utf16le')])(
    'is refused unless it is UTF-8 text: %j',
    async (input) => {
      for (const words of [[], ['review']]) {
        const refused = await cli(dsh, ['send', ...words], { input })
        expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('not UTF-8') })
      }
    },
  )

  test('that is a terminal is asked for the answer', async () => {
    const terminal = runProgram('script', [
      '-qec',
      commandLine('send', askUser('Which colour?')),
      '/dev/null',
    ])
    await terminal.printed(/^> /m)
    terminal.child.stdin.write('teal\n')
    expect(await terminal.exited).toBe(0)
    expect(terminal.stdout).toMatch(/answered your question:\s+teal/)
  })
})

test.each(['yes | %s', '%s --file /dev/zero </dev/null'])(
  'an endless input is refused at the limit: %j',
  async (line) => {
    const shell = runProgram('bash', ['-c', line.replace('%s', () => commandLine('send', 'review'))])
    expect(await shell.exited).toBe(2)
    expect(shell.stderr).toContain('is larger than limits.maxRequestBytes')
  },
)

test('--file attaches files byte for byte, and names one that it cannot read', async () => {
  const [directory, bytes] = [temporaryDirectory(), Buffer.from([0, 255, 128, 10])]
  writeFileSync(join(directory, 'a.bin'), bytes)
  writeFileSync(join(directory, 'b.txt'), 'second')
  const { stdout } = await cli(dsh, [
    'send',
    'look',
    '--file',
    join(directory, 'a.bin'),
    '-f',
    join(directory, 'b.txt'),
  ])
  expect(readFileSync(join(dsh.workspace, /a2a-inbox\S+a\.bin/.exec(stdout)![0]))).toEqual(bytes)
  expect(stdout).toContain('b.txt')
  expect(await cli(dsh, ['send', 'look', '--file', directory])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('EISDIR'),
  })
})

test('--out saves each artifact inside the directory, and replaces no file', async () => {
  const [prompt, out] = [marker(), join(temporaryDirectory(), 'out')]
  const bytes = Buffer.from(Array.from({ length: 1_500_000 }, (_, n) => n % 251))
  writeFileSync(join(dsh.workspace, 'data.bin'), bytes)
  mkdirSync(out)
  writeFileSync(join(out, 'notes.json'), 'mine')
  const published = [
    { name: 'data', path: 'data.bin' },
    { name: '../notes', data: 'theirs' },
  ].map((artifact) => ({ tool: 'publish_artifact', arguments: artifact }))
  dsh.model.on(prompt, ({ toolResults }) => (toolResults[0] ? 'done' : published))

  const { saved } = await cliJson(dsh, 'send', prompt, '--out', out)
  expect(saved.toSorted()).toEqual([join(out, 'data.bin'), join(out, 'notes-2.json')])
  expect(readFileSync(join(out, 'data.bin')).equals(bytes)).toBe(true)
  expect(['notes.json', 'notes-2.json'].map((name) => readFileSync(join(out, name), 'utf8'))).toEqual([
    'mine',
    '"theirs"\n',
  ])
  expect(readdirSync(join(out, '..'))).toEqual(['out'])
})

test.each([
  ['OK', 'ok', 'takes the key'],
  [{ status: 401, message: 'wrong key' }, 'problem', 'valid DEEPSEEK_API_KEY'],
  [{ status: 503 }, 'problem', "the model's name and address"],
])('doctor asks the model, which replies %j', async (reply, verdict, words) => {
  const node = await startDsh({ ui: false })
  node.model.on('Say OK', reply)
  const finding = (await cliJson(node, 'doctor')).findings.find(({ check }) => check === 'model')
  expect(finding.verdict).toBe(verdict)
  expect(JSON.stringify(finding)).toContain(words)
})
