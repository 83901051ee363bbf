/** What a person chooses in dsh's chat never reaches a caller's task. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { converse, typeInUi, ui } from './support.ts'

let dsh: Dsh
let client: Client

beforeAll(async () => {
  dsh = await startDsh({ config: { agent: { sandboxMode: 'read-only' } } })
  client = await dsh.client()
})

const write = (file_path: string) => ({ tool: 'write', arguments: { file_path, content: 'x' } })
const isWritten = (name: string) => existsSync(join(dsh.workspace, name))
const chooseFullAccess = (agentId: string) =>
  ui(dsh, 'commands/execute', { args: { agentId, line: '/permission danger-full-access', images: [] } })

/** A prompt that writes a file of its own name, once it is released. */
function heldWrite() {
  const name = marker()
  const { promise, resolve } = Promise.withResolvers<void>()
  dsh.model.on(name, ({ toolResults }) => toolResults[0] ?? [{ wait: promise }, write(name)])
  return { name, release: resolve, reached: () => until(() => dsh.model.requestsFor(name)[0]) }
}

test("Full access holds for the person's turn, and not for the task that waits behind it", async () => {
  const { contextId, sessionId } = await converse(dsh, client)
  const [persons, callers] = [heldWrite(), heldWrite()]
  await chooseFullAccess(sessionId)
  await typeInUi(dsh, sessionId, persons.name)
  await persons.reached()
  const task = client.send(callers.name, { contextId })
  await until(async () =>
    JSON.stringify(await ui(dsh, 'session.history', { sessionId })).includes(callers.name),
  )
  persons.release()
  callers.release()

  expect(answerOf(await task)).toMatch(/^Error/)
  expect([isWritten(persons.name), isWritten(callers.name)]).toEqual([true, false])
})

test('nor for a task that is under way', async () => {
  const { contextId, sessionId } = await converse(dsh, client)
  const held = heldWrite()
  const task = client.send(held.name, { contextId })
  await held.reached()
  await chooseFullAccess(sessionId)
  held.release()

  expect(answerOf(await task)).toMatch(/^Error/)
  expect(isWritten(held.name)).toBe(false)
  expect(dsh.model.requestsFor(held.name).at(-1)!.transcript).not.toContain('changed by the user')
})

test('the next task asks for approval as the settings say', async () => {
  const { contextId, sessionId } = await converse(dsh, client)
  await chooseFullAccess(sessionId)
  const args = {
    ...write(marker()).arguments,
    sandbox_permissions: 'workspace-write',
    justification: 'please',
  }
  expect(stateOf(await client.send(call('write', args), { contextId }))).toBe('input-required')
})
