import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { agentWatcher, allAgentsClosed, sessionFiles } from '../support/sessions.ts'

const HARMS = {
  removed: (file) => rmSync(file),
  // In the middle, because dsh itself refuses to boot beside a session whose header is garbage.
  damaged: (file, bytes) => {
    const middle = Math.floor(bytes.length / 2)
    writeFileSync(file, Buffer.from(bytes).fill(0xff, middle, middle + 64))
  },
  'replaced by an older copy': (file, _bytes, older) => writeFileSync(file, older),
}

let dsh

beforeAll(async () => {
  dsh = await startDsh({ patch: [agentWatcher()] })
})

describe.each([
  { agent: 'live', contextIdleTtlMs: 900_000 },
  { agent: 'evicted', contextIdleTtlMs: 0 },
])('while its agent is $agent', ({ agent, contextIdleTtlMs }) => {
  beforeAll(() => dsh.reload({ config: { agent: { contextIdleTtlMs } } }))

  test.each(Object.keys(HARMS))('a session that is %s fails its tasks until it is restored', async (harm) => {
    const client = await dsh.client()
    const contextId = marker()
    const send = async (text) => {
      const task = await client.send(text, { contextId })
      if (agent === 'evicted') await allAgentsClosed(dsh)
      return task
    }
    const secrets = [marker(), marker()]
    const others = sessionFiles(dsh)
    await send(secrets[0])
    const [file] = sessionFiles(dsh).filter((path) => !others.includes(path))
    const older = readFileSync(file)
    await send(secrets[1])
    const bytes = readFileSync(file)

    HARMS[harm](file, bytes, older)
    const requests = dsh.model.requests.length
    for (const task of [await send('recall'), await send('recall')]) {
      expect(stateOf(task)).toBe('failed')
      expect(statusTextOf(task)).toContain('A2A_HISTORY_UNAVAILABLE')
      expect(JSON.stringify(task)).not.toContain(dsh.root)
    }
    expect(dsh.model.requests).toHaveLength(requests)

    writeFileSync(file, bytes)
    expect(answerOf(await send('recall'))).toBe(secrets.join(' '))
  })
})
