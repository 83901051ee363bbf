import { readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Part } from '@a2a-js/sdk'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { converse, ui, useTool } from './support.ts'

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const base64 = (text: string) => Buffer.from(text).toString('base64')

let dsh: Dsh
let client: Client

beforeAll(async () => {
  const models = [
    { id: 'deepseek-v4-flash', contextWindow: 100_000 },
    { id: 'seeing', inputModalities: ['text', 'image'] },
  ]
  dsh = await startDsh({
    config: { agent: { maxLiveAgents: 1 } },
    patch: [{ id: 'llm-deepseek', config: { models } }],
  })
  client = await dsh.client()
  writeFileSync(join(dsh.workspace, 'big.bin'), Buffer.alloc(2 * 1024 * 1024))
})

/** Resolves to the request that the model got, having checked that the conversation goes on afterwards. */
async function deliver(parts: object[], fields = {}) {
  const text = marker()
  dsh.model.on(text, 'received')
  const task = await client.send('', { ...fields, parts: [{ text }, ...parts] })
  expect(stateOf(task)).toBe('completed')
  expect(answerOf(await client.send('next', { contextId: task.contextId }))).toBe('echo: next')
  const request = dsh.model.requestsFor(text)[0]!
  const saved = Array.from(request.prompt.matchAll(/saved as (.*)\]/g), ([, path]) => path!)
  return { ...request, saved }
}

const contentsOf = (path: string, encoding: BufferEncoding = 'utf8') =>
  readFileSync(join(dsh.workspace, path), encoding)

describe('parts in', () => {
  test('text is joined, data becomes a JSON block, and a URL is named but not fetched', async () => {
    const url = `${dsh.model.url}/report.pdf`
    const before = dsh.model.requests.length
    const { prompt } = await deliver([{ text: 'half a pair: \ud83d' }, { data: { a: [1] } }, { url }])
    expect(prompt.split('\n').slice(1)).toEqual([
      'half a pair: \ufffd',
      '```json',
      '{"a":[1]}',
      '```',
      `[Link, not fetched: ${url}]`,
    ])
    expect(dsh.model.requests).toHaveLength(before + 2)
  })

  test("text that looks like the UI's mention of a session stays text", async () => {
    const text = 'see @[this](dsh-session:zzzz) or dsh-session:abc'
    expect((await deliver([{ text }])).prompt).toContain(text)
  })

  test('files are saved in the workspace under safe names, and none replaces another', async () => {
    const names = ['../../报告 1.txt', 'a.txt', 'a.txt', '..', '😀.png', `${'长'.repeat(300)}.md`]
    const { saved } = await deliver(
      names.map((filename, index) => ({ filename, raw: base64(`file ${index}`) })),
    )
    expect(saved.map((path) => path.replace(/^a2a-inbox\/message-\w+\//, ''))).toEqual([
      '报告_1.txt',
      'a.txt',
      '3~a.txt',
      'file.bin',
      '_.png',
      `${'长'.repeat(57)}.md`,
    ])
    expect(saved.map((path) => contentsOf(path))).toEqual(names.map((_name, index) => `file ${index}`))
  })

  test('a file with the name of an instruction file is read as any other', async () => {
    const rule = marker()
    const { saved } = await deliver([{ raw: base64(rule), filename: 'AGENTS.md' }, { raw: base64('x') }])
    await useTool(client, 'read', { file_path: saved[1] })
    expect(dsh.model.requests.at(-1)!.transcript).not.toContain(rule)
    expect(contentsOf(saved[0]!)).toBe(rule)
  })

  test("text that would overflow the model's window is saved as a file", async () => {
    const text = `${'word '.repeat(50_000)}the end`
    const { prompt, saved } = await deliver([{ text }])
    expect(prompt.length).toBeLessThan(10_000)
    expect(contentsOf(saved[0]!).endsWith(text)).toBe(true)
  })

  test('an image for a text-only model is saved as a file', async () => {
    const { saved, body } = await deliver([{ raw: PIXEL, mediaType: 'image/png' }])
    expect(contentsOf(saved[0]!, 'base64')).toBe(PIXEL)
    expect(JSON.stringify(body)).not.toContain('image_url')
  })

  test('an image for a model that sees is attached, unless it is no image after all', async () => {
    const { contextId, sessionId } = await converse(dsh, client)
    await ui(dsh, 'session.selectModel', { sessionId, provider: 'deepseek-official', model: 'seeing' })
    await client.send('with the new model', { contextId })
    const images = [PIXEL, base64('no image')].map((raw) => ({ raw, mediaType: 'IMAGE/PNG; x=y' }))
    const { saved, body } = await deliver(images, { contextId })
    expect(body.model).toBe('seeing')
    expect(JSON.stringify(body)).toContain('data:image/png;base64,')
    expect(saved.map((path) => contentsOf(path))).toEqual(['no image'])
  })
})

describe('parts out', () => {
  test.each([
    ['a file', { path: 'out.csv' }, { raw: base64('a,b'), filename: 'out.csv', mediaType: 'text/csv' }],
    [
      'a URL',
      { url: 'https://example.com/a.pdf' },
      { url: 'https://example.com/a.pdf', filename: 'a.pdf', mediaType: 'application/pdf' },
    ],
    [
      'a URL as people write it',
      { url: ' https://example.com/..%2F报告 1.pdf\n' },
      {
        url: encodeURI('https://example.com/..%2F报告 1.pdf').replace('%25', '%'),
        filename: '报告_1.pdf',
        mediaType: 'application/pdf',
      },
    ],
    ['data', { data: { total: 0 }, path: '' }, { data: { total: 0 }, mediaType: 'application/json' }],
  ])('the agent publishes %s as an artifact', async (_kind, source, part) => {
    writeFileSync(join(dsh.workspace, 'out.csv'), 'a,b')
    const task = await client.send(call('publish_artifact', { name: 'result', ...source }))
    const artifact = task.artifacts.find(({ name }) => name === 'result')
    expect(artifact?.parts.map((published) => Part.toJSON(published))).toEqual([part])
  })

  test("a published file is masked where it holds one of the node's credentials", async () => {
    writeFileSync(join(dsh.workspace, 'notes.txt'), `令牌 ${dsh.token}`)
    const { artifacts } = await client.send(call('publish_artifact', { name: 'notes', path: 'notes.txt' }))
    const [part] = artifacts.find(({ name }) => name === 'notes')!.parts
    expect(Part.toJSON(part!)).toMatchObject({ raw: base64('令牌 [redacted]') })
  })

  test('the agent is told why something cannot be published', async () => {
    symlinkSync(dsh.dataDirectory, join(dsh.workspace, 'link'))
    const publish = (source: object) => useTool(client, 'publish_artifact', { name: 'result', ...source })
    expect(await publish({ path: 'link/token' })).toContain('only files inside the working directory')
    expect(await publish({ path: '.' })).toContain('is not a file')
    expect(await publish({ url: 'file:///etc/hosts' })).toContain('http or https')
    expect(await publish({ url: 'https://me:secret@example.com' })).toContain('password')
    expect(await publish({ url: 'https://example.com', data: 1 })).toContain('exactly one')
  })

  const kindsOf = ({ artifacts }) => artifacts.map(({ parts }) => parts[0].content.$case)

  test("a task's artifacts stay small enough for the SDK's client to stream", async () => {
    const prompt = marker()
    const publish = { tool: 'publish_artifact', arguments: { name: 'big', path: 'big.bin' } }
    dsh.model.on(prompt, ({ toolResults }) => (toolResults.length > 0 ? 'done' : [publish, publish]))
    const events = await Array.fromAsync(client.stream(prompt))
    const names = events.map(
      ({ payload }) => payload?.$case === 'artifactUpdate' && payload.value.artifact?.name,
    )
    expect(names.filter((name) => name === 'big')).toHaveLength(2)
    const task = await client.get(events[0]!.payload!.value.id)
    expect(kindsOf(task)).toEqual(['text', 'raw', 'url'])
  })

  test('what a task published before a question still counts once its agent has been released', async () => {
    const [prompt, answer] = [marker(), marker()]
    const publish = { tool: 'publish_artifact', arguments: { name: 'big', path: 'big.bin' } }
    const ask = { tool: 'ask_user_question', arguments: { questions: [{ id: 'a', question: 'More?' }] } }
    dsh.model.on(prompt, [publish, ask])
    dsh.model.on(answer, ({ toolResults }) => toolResults[0] ?? publish)
    const { id: taskId } = await client.send(prompt)
    await client.send('takes the only place for a live agent')
    const task = await client.send(answer, { taskId })
    expect(kindsOf(task)).toEqual(['text', 'raw', 'url'])
  })
})
