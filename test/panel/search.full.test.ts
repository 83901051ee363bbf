import { beforeAll, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import type { Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { askUser } from '../support/prompts.ts'
import { countOf, shown, startBrowser, type Browser } from './browser.ts'
import { startNode } from './deployment.ts'

const clients = ['alice', 'bob'].map((id) => ({
  id,
  token: `${id}-0123456789abcdefghijklmnop`,
  access: 'full',
}))

let dsh: Dsh
let browser: Browser
let alice: Client
let bob: Client

beforeAll(async () => {
  dsh = await startNode({ config: { auth: { clients }, agent: { maxConcurrentTasks: 1 } } })
  browser = await startBrowser()
  alice = await dsh.client({ token: clients[0]!.token })
  bob = await dsh.client({ token: clients[1]!.token })
})

test('a task is found by a word of its prompt or answer, by the start of its id, and by its caller', async () => {
  dsh.model.on('迁移数据库', 'Moved to Frankfurt')
  const { id } = await bob.send('请帮我迁移数据库')
  await alice.send('Tidy the changelog')
  await cli(dsh, ['send', 'typed in a terminal'])
  const { panel, rows } = await browser.open(dsh)
  const search = (text: string) => panel.getByLabel('Search', { exact: true }).fill(text)

  for (const text of ['库', '迁移', 'frankfurt', id.slice(0, 12), 'A2A · bob', 'a2a:bob']) {
    await search('changelog')
    await shown(rows).toMatch(/^Completed Tidy the changelog/)
    await search(text)
    await shown(rows).toMatch(/^Completed 请帮我迁移数据库/)
    await countOf(rows).toBe(1)
  }
  await search('CLI · operator')
  await shown(rows).toMatch(/^Completed typed in a terminal/)
  await search('"<b>nothing* OR')
  await shown(panel).toContain('No task matches')
  await search('')
  await panel.getByLabel('Caller id').fill('A2A · alice')
  await shown(rows).toMatch(/^Completed Tidy the changelog/)
  expect((await cli(dsh, ['tasks', '--search', '迁移 Frankfurt'])).stdout).toMatch(
    new RegExp(`^TASK.*\n${id}.*\n$`),
  )
})

test('the queue is listed in the order in which it then runs, and each ending has its filter', async () => {
  const [word, held] = [marker(), dsh.model.hold()]
  await alice.submit(`${held.prompt} ${word}`, { contextId: 'busy' })
  await held.reached()
  await alice.submit(`${word} fourth`, { contextId: 'busy' })
  await alice.submit(`${word} first`)
  await alice.submit(`${word} third`)
  await bob.submit(`${word} second`)
  const withdrawn = await bob.submit(`${word} withdrawn`)
  await cli(dsh, ['cancel', withdrawn.id])
  const { panel, rows, button } = await browser.open(dsh)

  await button(/^Queued/).click()
  await shown(rows).toMatch(/^Queued \S+ first .* second .* third .* fourth /)
  held.release()
  await panel.getByLabel('Search', { exact: true }).fill(word)
  await button(/^Canceled/).click()
  await shown(rows).toMatch(/^Canceled \S+ withdrawn/)
  await countOf(rows).toBe(1)
  await panel.getByLabel('Search', { exact: true }).fill('')
  await button(/^Completed/).click()
  await shown(rows).toMatch(/^Completed \S+ fourth .* third .* second .* first /)
  await shown(rows).not.toContain('withdrawn')
})

test('a filter that fails shows its error and none of the rows from before', async () => {
  await alice.send('an earlier row')
  const { panel, rows } = await browser.open(dsh)
  await shown(rows).toContain('an earlier row')

  await panel.getByLabel('Conversation id').fill('x'.repeat(300))
  await shown(panel.getByRole('alert')).toContain('takes 1 to 256 characters')
  await countOf(rows).toBe(0)
  await panel.getByLabel('Conversation id').fill('')
  await shown(rows).toContain('an earlier row')
})

test('with over ten waiting tasks, the Task column keeps its room in a narrow window', async () => {
  for (let n = 0; n < 11; n++) await alice.send(askUser(`Question ${n}?`, 'yes', 'no'))
  const { page, panel, button } = await browser.open(dsh)
  await button('Needs input: show all').waitFor()
  const widthOf = async (locator) => (await locator.boundingBox()).width

  for (const width of [1360, 900, 760, 360]) {
    await page.setViewportSize({ width, height: 920 })
    const headers = await panel.getByRole('columnheader').all()
    const widths = await Promise.all(headers.map(widthOf))
    expect(
      widths.reduce((sum, each) => sum + each),
      `${width} px`,
    ).toBeCloseTo(await widthOf(panel.getByRole('table')), -1)
    expect(widths[1], `${width} px`).toBeGreaterThan(160)
  }
})
