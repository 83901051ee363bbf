import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { answerOf, stateOf, statusTextOf, type Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { askToRun, askUser } from '../support/prompts.ts'
import { countOf, hasFocus, shown, startBrowser, type Browser } from './browser.ts'
import { startWatchedNode } from './deployment.ts'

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
  dsh = await startWatchedNode({ config: { auth: { clients }, agent: { sandboxMode: 'read-only' } } })
  browser = await startBrowser()
  alice = await dsh.client({ token: clients[0]!.token })
  bob = await dsh.client({ token: clients[1]!.token })
})

describe('the list', () => {
  test('follows a task from running to completed, and shows the one queued behind it', async () => {
    const { row } = await browser.open(dsh)
    const [held, next] = [dsh.model.hold(), marker()]
    await alice.submit(held.prompt, { contextId: 'followed' })
    await alice.submit(next, { contextId: 'followed' })

    await shown(row(held.prompt)).toMatch(/Running .* The model is working A2A · alice followed/)
    await shown(row(next)).toMatch(/Queued .* Waiting for its turn/)

    held.release()
    await shown(row(next)).toMatch(/^Completed/)
  })

  test('filters by state, caller and conversation, and says why a task failed', async () => {
    const [broken, fine] = [marker(), marker()]
    dsh.model.on(broken, { status: 401 })
    const failed = await bob.send(broken, { contextId: 'broken' })
    await bob.send(fine, { contextId: 'fine' })
    await alice.send('not by bob')
    const { panel, rows, button } = await browser.open(dsh)

    await panel.getByLabel('Caller id').fill(' bob ')
    await countOf(rows).toBe(2)
    await button(/^Failed/).click()
    await countOf(rows).toBe(1)
    await shown(rows).toContain(`Failed ${broken} ${statusTextOf(failed)}`)
    await panel.getByLabel('Conversation id').fill('fine')
    await shown(panel).toContain('No task matches')
    await button(/^All/).click()
    await shown(rows).toContain(fine)
    await panel.getByLabel('Source').selectOption('hub')
    await countOf(rows).toBe(0)
  })

  test('cancels a task only on the second press', async () => {
    const held = dsh.model.hold()
    const { id } = await alice.submit(held.prompt)
    await held.reached()
    const { row, button } = await browser.open(dsh)

    await button('Cancel', row(held.prompt)).click()
    expect(stateOf(await alice.get(id))).toBe('working')
    await button('Confirm', row(held.prompt)).click()
    await shown(row(held.prompt)).toMatch(/^Canceled/)
    expect(stateOf(await alice.get(id))).toBe('canceled')
  })
})

describe('a task that needs input', () => {
  test('is counted in the sidebar, and is answered with an option and free text', async () => {
    const { id } = await alice.send(askUser('Which colour?', 'teal', 'amber'))
    const { entry, panel, row, region, button } = await browser.open(dsh)
    await shown(entry).toBe('Cluster 1')

    await button('Answer', row('Which colour?')).click()
    await button('amber').click()
    await panel.getByLabel('Your answer').fill('but darker')
    await panel.getByLabel('Your answer').press('Enter')

    await shown(region('Task')).toMatch(/^Completed/)
    expect(answerOf(await alice.get(id))).toContain('amber; but darker')
    await shown(entry).toBe('Cluster')
    await panel.page().keyboard.press('Escape')
    await shown(row('ask_user_question')).toMatch(/^Completed/)
  })

  test.each([
    ['Allow once', true],
    ['Refuse', false],
  ])('shows the command to be approved, and obeys "%s"', async (choice, runs) => {
    const file = marker()
    await alice.send(askToRun(`touch ${file}`))
    const { panel, row, region, button } = await browser.open(dsh)

    await button('Answer', row('Asks for approval to run bash')).click()
    await shown(panel.locator('pre')).toContain(`touch ${file}`)
    await button(choice).click()

    await shown(region('Task')).toMatch(/^Completed/)
    expect(existsSync(join(dsh.workspace, file))).toBe(runs)
  })
})

describe('a conversation', () => {
  test('shows HTML in a prompt, a question, an answer and an id as text', async () => {
    const html = `<img src=x onerror=document.title='run'><b>bold</b>`
    const { id } = await alice.send(askUser(html, html), { contextId: html })
    const { page, panel, row, region, button } = await browser.open(dsh)
    const markup = panel.locator('img, td b, .task-view b')

    await shown(row('Needs input')).toContain(html)
    await button('Answer').click()
    await button(html).click()
    expect(await markup.count()).toBe(0)
    await button('Send answer').click()
    await shown(region('Task')).toMatch(/^Completed/)

    expect(await panel.locator('.markdown').innerText()).toContain(html)
    expect(answerOf(await alice.get(id))).toContain(html)
    expect(await markup.count()).toBe(0)
    expect(await page.title()).not.toBe('run')
  })
})

test('the keyboard reaches everything, stays inside, and backs out with Escape', async () => {
  const word = marker()
  await alice.send(word)
  const { page, entry, panel, region, button } = await browser.open(dsh)
  await button(word).waitFor()
  const tab = (name: string) => panel.getByRole('tab', { name })
  await hasFocus(tab('Tasks'))

  await page.keyboard.press('Shift+Tab')
  await hasFocus(panel.getByRole('button').last())
  await page.keyboard.press('Tab')
  await hasFocus(tab('Tasks'))
  await page.keyboard.press('ArrowLeft')
  await shown(panel).toContain('Lowest level')
  await page.keyboard.press('ArrowRight')

  await button(word).waitFor()
  for (let presses = 0; presses < 40 && (await page.locator(':focus').innerText()) !== word; presses++) {
    await page.keyboard.press('Tab')
  }
  expect(await page.locator(':focus').evaluate((element) => getComputedStyle(element).outlineWidth)).toBe(
    '2px',
  )
  await page.keyboard.press('Enter')
  await shown(region('Task')).toContain(`echo: ${word}`)

  await page.keyboard.press('Escape')
  await hasFocus(button(word))
  await page.keyboard.press('Escape')
  await countOf(panel).toBe(0)
  await hasFocus(entry)
})

test("the panel follows dsh's language and theme", async () => {
  await alice.send('你好')
  const [light, dark] = [
    await browser.open(dsh),
    await browser.open(dsh, { locale: 'zh-CN', colorScheme: 'dark' }),
  ]
  const redOf = ({ panel }: typeof light) =>
    panel.evaluate((element) => Number(/\d+/.exec(getComputedStyle(element).backgroundColor)))

  await shown(dark.row('你好')).toMatch(/^已完成 你好 .*秒/)
  await shown(dark.region('A2A 服务')).toContain('监听中')
  expect(await redOf(light)).toBeGreaterThan(200)
  expect(await redOf(dark)).toBeLessThan(60)
})
