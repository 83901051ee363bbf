import { beforeAll, expect, test } from 'vitest'
import { KEYS, type TestHub } from '../hub/support/hubs.ts'
import { startNetwork } from '../hub/support/network.ts'
import type { Dsh } from '../support/dsh.ts'
import { countOf, shown, startBrowser, type Browser } from './browser.ts'
import { openChat } from './chat.ts'
import { startHub, startNode } from './deployment.ts'

let hub: TestHub
let network: Awaited<ReturnType<typeof startNetwork>>
let dsh: Dsh
let browser: Browser

const registrations = () => hub.calls.filter(({ method }) => method === 'registerNode').length

beforeAll(async () => {
  hub = await startHub()
  network = await startNetwork(hub.url)
  await hub.refuse('registerNode', 1000)
  const config = { hub: { hubUrl: network.url, nodeId: 7, nodeToken: KEYS[7], heartbeatIntervalMs: 1000 } }
  dsh = await startNode({ config })
  browser = await startBrowser()
}, 300_000)

test("the hub's card is green only once the hub has accepted the node", async () => {
  const { page, entry, row, region, button } = await browser.open(dsh)
  const card = region('Hub')

  await shown(card).toMatch(/Disconnected .*Next retry in .*refused for the test/)
  await countOf(card.locator('[data-state=done]')).toBe(0)
  await shown(entry).toBe('Cluster !')

  await hub.refuse('registerNode', 0)
  await shown(card).toMatch(
    RegExp(
      `Registered Address ${network.url} Node id 7 Last heartbeat .* ago Events 0 buffered · 0 dropped$`,
    ),
  )
  await countOf(card.locator('[data-state=done]')).toBe(1)

  await hub.push('7', 'taskDispatched', { taskId: 'job-1', prompt: 'from the hub' })
  await shown(row('from the hub')).toMatch(/^Completed from the hub Hub/)

  const before = registrations()
  await button('Reconnect now').click()
  await expect.poll(registrations).toBe(before + 1)
  expect(await page.content()).not.toContain(KEYS[7])
})

test("a hub task's session is titled by its caller and conversation", async () => {
  await hub.push('7', 'taskDispatched', { taskId: 'job-2', prompt: 'build it' })
  await using chat = await openChat(await browser.open(dsh), 'build it')
  await shown(chat.sidebar).toMatch(/hub:coordinator · build it · \w+/)
})

test('a push that was refused is logged with its cause, and links to no task', async () => {
  await hub.push('7', 'taskDispatched', { taskId: 'job-3', prompt: 'go on', contextId: 'nowhere' })
  const { panel, tab } = await browser.open(dsh)
  await tab('Log').click()

  const line = panel.getByRole('listitem').filter({ hasText: 'refused a push' })
  await shown(line).toMatch(/unknown contextId .*job-3/)
  expect(await line.innerText()).not.toContain('Open task')
})

test('with a hub that accepts and never answers, the badge stays on through each new try', async () => {
  const { entry, region, button } = await browser.open(dsh)
  await shown(region('Hub')).toContain('Registered')
  network.state = 'silent'
  await button('Reconnect now').click()

  await shown(region('Hub')).toMatch(/Trying again .*the hub did not answer in time/)
  expect(await entry.innerText()).toMatch(/!$/)

  network.mend()
  await shown(region('Hub')).toContain('Registered')
  await shown(entry).toBe('Cluster')
})
