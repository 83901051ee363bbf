import { createServer } from 'node:http'
import { createGzip } from 'node:zlib'
import { expect, test } from 'vitest'
import { closeNow, listenOnLoopback } from '../../src/demo/loopback.ts'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'

test('a task fails if its model reports an error halfway through a compressed stream', async () => {
  const text = { choices: [{ delta: { content: 'Half an' } }] }
  const replies = [[text, { error: { message: 'overloaded' } }], [text]]
  const model = createServer((request, response) => {
    request.resume()
    response.writeHead(200, { 'Content-Type': 'text/event-stream', 'Content-Encoding': 'gzip' })
    const gzip = createGzip()
    gzip.pipe(response)
    for (const event of replies.shift()!) gzip.write(`data: ${JSON.stringify(event)}\n\n`)
    gzip.end('data: [DONE]\n\n')
  })
  const port = await listenOnLoopback(model)
  cleanUp(() => closeNow(model))
  const dsh = await startDsh({ ui: false, env: { DEEPSEEK_BASE_URL: `http://127.0.0.1:${port}` } })
  const client = await dsh.client()

  const task = await client.send('hello')
  expect([stateOf(task), answerOf(task)]).toEqual(['failed', 'Half an'])
  expect(statusTextOf(task)).toContain('the model broke off its answer: overloaded')
  expect(stateOf(await client.send('again', { contextId: task.contextId }))).toBe('completed')
})
