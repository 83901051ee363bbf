/** A file size limit, set on the running dsh, makes every real write fail: the journal's and the sessions' alike. */
import { expect, test } from 'vitest'
import { answerOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { runToEnd } from '../support/program.ts'
import { until } from '../support/wait.ts'

test('a disk that fails mid-turn refuses new work clearly, and nothing is lost once it works again', async () => {
  const dsh = await startDsh()
  const limitFiles = (bytes) => runToEnd('prlimit', [`--pid=${dsh.process.child.pid}`, `--fsize=${bytes}:`])
  const client = await dsh.client()
  const secret = marker()
  const { contextId } = await client.send(secret)
  const hold = dsh.model.hold()
  const running = await client.submit(hold.prompt, { contextId })
  const queued = await client.submit('recall', { contextId })
  await hold.reached()

  await limitFiles(1)
  hold.release()
  await until(() => dsh.faults.length > 0)
  await expect(client.send('refused')).rejects.toThrow(/disk .* (failing|full)/)
  expect((await fetch(dsh.uiUrl)).status).toBe(200)

  await limitFiles('unlimited')
  expect(answerOf(await client.settled(running.id))).toBe('released')
  expect(answerOf(await client.settled(queued.id))).toBe(secret)
  expect(dsh.model.requests.at(-1)!.prompts).toEqual([secret, hold.prompt, 'recall'])
  expect(dsh.model.requestsFor('refused')).toEqual([])
})
