import { randomBytes } from 'node:crypto'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { crc32 } from 'node:zlib'
import { expect } from 'vitest'
import { stateOf, statusTextOf, type Client } from '../support/client.ts'
import type { Model } from '../support/model.ts'
import { marker } from '../support/model.ts'
import { readSession } from '../support/sessions.ts'

const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
)

export const SEEING_MODEL = {
  id: 'llm-deepseek',
  config: { models: [{ id: 'deepseek-v4-flash', inputModalities: ['text', 'image'] }] },
}

/** A PNG that has the word in its name and in a comment. */
export function imageOf(word: string) {
  const body = Buffer.from(`tEXtComment\0${word}`)
  const [length, checksum] = [Buffer.alloc(4), Buffer.alloc(4)]
  length.writeUInt32BE(body.length - 4)
  checksum.writeUInt32BE(crc32(body))
  const png = Buffer.concat([PIXEL.subarray(0, 33), length, body, checksum, PIXEL.subarray(33)])
  return { raw: png.toString('base64'), mediaType: 'image/png', filename: `${word}.png` }
}

/** Sends the word as text, as a file that is large enough for a blob, and as an image, and has a subagent hear it. */
export async function confide(
  client: Client,
  model: Model,
  contextId: string,
  word: string,
  more: object[] = [],
) {
  const file = Buffer.from(`${word} ${randomBytes(20_000).toString('hex')}`).toString('base64')
  const parts = [{ text: word }, { raw: file, filename: `${word}.txt` }, imageOf(word), ...more]
  expect(stateOf(await client.send('', { contextId, parts }))).toBe('completed')
  if (!model.requestsFor(word)[0]!.body.tools.some((tool) => tool.function.name === 'subagent')) return
  const parent = marker()
  const delegate = { tool: 'subagent', arguments: { description: 'work', prompt: `child ${word}` } }
  model.on(parent, ({ toolResults }) => (toolResults.length > 0 ? 'delegated' : delegate))
  expect(stateOf(await client.send(parent, { contextId }))).toBe('completed')
}

/** The files under these directories that have the word in their path or content, packed or not. */
export function filesWith(word: string, ...directories: string[]): string[] {
  return directories.flatMap(filesIn).filter((path) => path.includes(word) || contentOf(path).includes(word))
}

/** A recursive `readdir` would follow the profile's links into every installed package. */
function filesIn(directory: string): string[] {
  return readdirSync(directory, { withFileTypes: true }).flatMap((entry) => {
    const path = join(directory, entry.name)
    return entry.isDirectory() ? filesIn(path) : entry.isFile() ? [path] : []
  })
}

function contentOf(path: string) {
  try {
    return path.endsWith('.zstd') ? readSession(path) : readFileSync(path)
  } catch (error: any) {
    // A running dsh renames its drafts at any moment.
    if (error.code === 'ENOENT') return ''
    throw error
  }
}

export async function expectErased(client: Client, contextId: string) {
  const task = await client.send('recall', { contextId })
  expect([stateOf(task), statusTextOf(task)]).toEqual([
    'failed',
    expect.stringMatching(/A2A_HISTORY_UNAVAILABLE.*erased/),
  ])
}
