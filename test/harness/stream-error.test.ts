import { brotliCompressSync, constants, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { StreamErrorFinder } from '../../src/harness/stream-error.ts'

const data = (value: unknown) => `data: ${JSON.stringify(value)}\n\n`
const text = (content: string) => data({ choices: [{ delta: { content } }] })

function errorOf(events: string, encoding = '', encode = (body: string) => Buffer.from(body)) {
  const finder = new StreamErrorFinder()
  finder.begin(encoding)
  const body = encode(`${text('Half an').repeat(10_000)}${events}data: [DONE]\n\n`)
  for (let at = 0; at < body.length; at += 1000) finder.write(body.subarray(at, at + 1000))
  return finder.error()
}

test.each<[string, (body: string) => Buffer]>([
  ['GZIP', gzipSync],
  ['gzip', (body) => gzipSync(body, { finishFlush: constants.Z_SYNC_FLUSH })],
  ['deflate', deflateSync],
  ['br', (body) => brotliCompressSync(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } })],
  ['zstd', zstdCompressSync],
])('an error is found in a stream compressed with %s', async (encoding, encode) => {
  expect(await errorOf(data({ error: { message: 'overloaded' } }), encoding, encode)).toBe('overloaded')
  expect(await errorOf('', encoding, encode)).toBeUndefined()
})

test.each([
  ['text', data({ error: 'overloaded' })],
  ['a named event', `event: error\r\ndata: {"message":\r\ndata: "overloaded"}\r\n\r\n`],
  ['a named object', data({ object: 'error', message: 'overloaded' })],
  ['a long one', data({ error: { message: 'overloaded', trace: 'x'.repeat(100_000) } })],
])('an error may be %s', async (_name, event) => {
  expect(await errorOf(event)).toBe('overloaded')
})

test('an answer that speaks of an error is none, nor is an empty error field', async () => {
  const events = text('\n\nevent: error\ndata: {"error": "quoted"}\n\n') + data({ choices: [], error: null })
  expect(await errorOf(events)).toBeUndefined()
})
