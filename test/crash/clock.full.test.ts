import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { temporaryDirectory } from '../support/cleanup.ts'
import { answerOf, stateOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { askUser } from '../support/prompts.ts'

const YEAR_MS = 365 * 86_400_000

/** Loaded into dsh: its wall clock is off by as many ms as the file says. */
const shiftedClock = (file: string) => `
  import { readFileSync } from 'node:fs'
  const { now } = Date
  const shifted = () => now() + Number(readFileSync(${JSON.stringify(file)}, 'utf8'))
  Date.now = shifted
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [shifted()], subclass),
  })`

test('a wall clock that jumps a year either way times nothing out, reorders nothing and forgets nothing', async () => {
  const directory = temporaryDirectory()
  const [offset, preload] = [join(directory, 'offset'), join(directory, 'clock.mjs')]
  writeFileSync(offset, '0')
  writeFileSync(preload, shiftedClock(offset))
  const dsh = await startDsh({ env: { NODE_OPTIONS: `--import=${preload}` } })
  let client = await dsh.client()
  const asking = await client.send(askUser('Which?'))
  const hold = dsh.model.hold()
  const running = await client.submit(hold.prompt, { contextId: 'chat' })
  await hold.reached()

  const prompts = [marker(), marker()]
  writeFileSync(offset, String(YEAR_MS))
  const later = await client.submit(prompts[0], { contextId: 'chat' })
  writeFileSync(offset, String(-YEAR_MS))
  const earlier = await client.submit(prompts[1], { contextId: 'chat' })
  expect(Date.parse(later.status.timestamp) - Date.parse(earlier.status.timestamp)).toBeGreaterThan(YEAR_MS)
  expect(stateOf(await client.get(running.id))).toBe('working')

  await dsh.kill()
  hold.release()
  await dsh.start()
  client = await dsh.client()
  expect(answerOf(await client.settled(running.id))).toBe('released')
  expect(answerOf(await client.send('recall', { contextId: 'chat' }))).toBe(prompts.join(' '))
  expect(stateOf(await client.send('That one', { taskId: asking.id }))).toBe('completed')
})
