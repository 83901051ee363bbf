import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, connect, stateOf } from '../support/client.ts'
import { runProgram } from '../support/program.ts'

test("the conformance kit's server plays the scenario that a message id names", async () => {
  const server = runProgram(process.execPath, [join(import.meta.dirname, 'serve.ts')])
  cleanUp(() => server.kill())
  const [url] = await server.printed(/^http:\S+$/m)
  const client = await connect(url)
  expect(answerOf(await client.send('go', { messageId: 'tck-artifact-text-1' }))).toBe(
    'Generated text content',
  )
  expect(stateOf(await client.send('go', { messageId: 'tck-input-required-1' }))).toBe('input-required')
})
