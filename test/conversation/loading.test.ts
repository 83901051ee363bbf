import { expect, test } from 'vitest'
import { startDsh } from '../support/dsh.ts'

test('the plugin starts, reloads and stops without a complaint', async () => {
  const dsh = await startDsh()
  await dsh.reload()
  expect(await dsh.stop()).toBe(0)
  expect(dsh.log.filter(({ level }) => level !== 'info')).toEqual([])
})
