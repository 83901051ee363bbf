/** dsh's list of sessions and its cache of titles under strain, on real dsh. */
import { readFileSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { LISTED_CONVERSATIONS } from '../../src/harness/storage/listed.ts'
import { newSessionId } from '../../src/runtime/identity.ts'
import { converse, ui, useTool } from '../harness/support.ts'
import { answerOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { cacheFileOf, SessionCopies, templateOf } from '../support/session-copies.ts'
import { until } from '../support/wait.ts'

test('an agent still finds its subagents when many other conversations begin during its turn', async () => {
  const dsh = await startDsh()
  const client = await dsh.client()
  const { contextId, sessionId } = await converse(dsh, client)
  const delegation = { description: 'the errand', prompt: 'hello', run_in_background: true }
  await useTool(client, 'subagent', delegation, { contextId })

  const [prompt, others] = [marker(), Promise.withResolvers<void>()]
  dsh.model.on(prompt, ({ toolResults }) =>
    toolResults.length > 0
      ? toolResults.join()
      : [{ wait: others.promise }, { tool: 'list_agents', arguments: {} }],
  )
  const task = client.send(prompt, { contextId })
  await until(() => dsh.model.requestsFor(prompt)[0])
  const home = new SessionCopies(dsh.home, templateOf(dsh.home, sessionId))
  for (let n = 0; n < LISTED_CONVERSATIONS + 50; n++) home.add(newSessionId(Date.now()))
  others.resolve()

  expect(answerOf(await task)).toContain('the errand')
})

test('dsh starts, and has its titles again, after a power cut has torn the cache', async () => {
  const dsh = await startDsh()
  const word = marker()
  await converse(dsh, await dsh.client(), word)
  await dsh.stop()
  const cache = readFileSync(cacheFileOf(dsh.home))
  writeFileSync(cacheFileOf(dsh.home), cache.fill(' ', cache.lastIndexOf(word), cache.length - 512))

  await dsh.start()
  const title = async () => (await ui(dsh, 'session.list')).items[0].projections?.values.title
  await expect.poll(title).toContain(word)
})
