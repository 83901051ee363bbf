import { expect, test } from 'vitest'
import { LocalHub } from '../../src/demo/local-hub.ts'
import { cleanUp } from '../support/cleanup.ts'
import { startDsh } from '../support/dsh.ts'
import { countOf, shown, startBrowser } from './browser.ts'

const KEY = 'key-of-node-seven-5f2c91'

test("the hub's card is green only once the hub has accepted the node", async () => {
  const keys: Record<string, string> = {}
  const hub = await LocalHub.start({ keys })
  cleanUp(() => hub.close())
  const registrations: unknown[] = []
  hub.onCall(({ method, argument }) => method === 'registerNode' && registrations.push(argument))
  const dsh = await startDsh({
    config: { hub: { hubUrl: hub.url, nodeId: 7, nodeToken: KEY, heartbeatIntervalMs: 1000 } },
  })
  const { page, entry, row, region, button } = await (await startBrowser()).open(dsh)
  const card = region('Hub')

  await shown(card).toMatch(/Disconnected .*Next retry in .*unknown node or wrong key/)
  await countOf(card.locator('[data-state=done]')).toBe(0)
  await shown(entry).toBe('Cluster !')

  keys[7] = KEY
  await shown(card).toMatch(
    RegExp(`Registered Address ${hub.url} Node id 7 Last heartbeat .* ago Events 0 buffered · 0 dropped$`),
  )
  await countOf(card.locator('[data-state=done]')).toBe(1)

  hub.push('7', 'taskDispatched', { taskId: 'job-1', prompt: 'from the hub' })
  await shown(row('from the hub')).toMatch(/^Completed from the hub Hub/)

  await button('Reconnect now').click()
  await expect.poll(() => registrations).toHaveLength(2)
  expect(await page.content()).not.toContain(KEY)
})
