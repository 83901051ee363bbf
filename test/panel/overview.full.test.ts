/** What the panel says of the node itself, in every view but those of tasks. */
import type { Locator } from 'playwright-core'
import { beforeAll, describe, expect, test } from 'vitest'
import { CHANNEL } from '../../src/panel/wire.ts'
import { cli, cliJson } from '../cli/support.ts'
import { cleanUp } from '../support/cleanup.ts'
import { connect, statusTextOf, type Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { countOf, hasFocus, shown, startBrowser, type Browser, type OpenPanel } from './browser.ts'
import { ON_REPLICAS, startNode } from './deployment.ts'

const tokenOf = (id: string) => `${id}-0123456789abcdefghijklmnop`
const budgets = { alice: undefined, thrifty: 1, idle: 5_000_000 }
const clients = Object.entries(budgets).map(([id, maxTokensPerDay]) => ({
  id,
  token: tokenOf(id),
  access: 'full',
  maxTokensPerDay,
}))
const config = {
  auth: { clients },
  server: { grpcPort: 0 },
  agent: { maxTokensPerTask: 900_000 },
  agents: [
    { id: 'review', card: { name: 'Reviewer', description: 'Reads <b>diffs</b>' }, maxTokensPerTask: 1 },
  ],
}
const CLIPBOARD = { permissions: ['clipboard-read', 'clipboard-write'] }

let dsh: Dsh
let browser: Browser
let alice: Client
/** On a replica, this has more than `config`. */
let saved: Record<string, any>

beforeAll(async () => {
  dsh = await startNode({ config })
  browser = await startBrowser()
  alice = await dsh.client({ token: tokenOf('alice') })
  saved = dsh.config
})

const open = () => browser.open(dsh, CLIPBOARD)

async function copy({ page, button }: OpenPanel, address: Locator) {
  await button('Copy', address).click()
  await button('Copied', address).waitFor()
  return page.evaluate(() => navigator.clipboard.readText())
}

/** A task that the node itself fails: its agent's budget is spent by the first model call. */
async function overspend(prompt: string) {
  dsh.model.on(prompt, { tool: 'bash', arguments: { command: 'true', description: 'Nothing' } })
  return (await connect(`${dsh.url}/agents/review/`, { token: tokenOf('alice') })).send(prompt)
}

test('the cards follow the load, and a replica says that they are its own', async () => {
  const { panel, region } = await open()
  const held = dsh.model.hold()
  await alice.submit(held.prompt, { contextId: 'load' })
  await alice.submit('next', { contextId: 'load' })
  await shown(region('Load')).toContain('Slots in use 1 / 4 Queued 1')
  held.release()
  await shown(region('Activity')).toContain('2 completed')
  expect((await panel.innerText()).includes('This node is a replica')).toBe(ON_REPLICAS)
})

test('the A2A card gives the addresses of the agent card, each with Copy', async () => {
  const view = await open()
  const card = view.region('A2A server')
  const grpcPort = (await cliJson(dsh, 'status')).a2a.grpcAddress.split(':')[1]
  await shown(card).toBe(`A2A server Listening Address ${dsh.url} gRPC 127.0.0.1:${grpcPort}`)

  await dsh.save({ config: { ...saved, server: { grpcPort: 0, publicUrl: 'https://agents.example/a2a' } } })
  cleanUp(() => dsh.save({ config: saved }))
  await shown(card).toContain(
    `Address https://agents.example/a2a gRPC agents.example:${grpcPort} Listens on ${dsh.url}`,
  )
  expect(await copy(view, card.locator('.address').first())).toBe('https://agents.example/a2a')
  expect(await copy(view, card.locator('.address').last())).toBe(`agents.example:${grpcPort}`)
})

test("each named agent is shown with an address at which a client finds that agent's card", async () => {
  const view = await open()
  await view.tab('Agents').click()
  const card = view.region('review')
  await shown(card).toMatch(/^review Reviewer Reads <b>diffs<\/b> Address .* Tokens per task 1$/)
  await shown(view.region('default')).toMatch(/ Tokens per task 900,000$/)

  const served = await fetch(new URL('.well-known/agent-card.json', await copy(view, card)))
  expect(await served.json()).toMatchObject({ name: 'Reviewer' })
})

test('usage is shown against each budget, with the caller nearest to its limit first', async () => {
  await (await dsh.client({ token: tokenOf('thrifty') })).send('hello')
  const [{ totalTokens }] = (await cliJson(dsh, 'usage', '--caller', 'thrifty')).usage
  const used = totalTokens.toLocaleString('en')
  const { panel, rows, row, tab, button } = await open()
  await tab('Usage').click()

  await shown(rows.first()).toMatch(RegExp(`^A2A · thrifty 1 .* ${used} ${used} / 1 Used up$`))
  await shown(row('idle')).toBe('A2A · idle 0 0 0 0 0 0 / 5,000,000 0%')
  await button('30 days').click()
  await shown(row('alice')).toMatch(/No limit$/)
  await shown(panel).toContain('may use 900,000 tokens')
})

test("a period that fails to load does not keep another period's usage", async () => {
  const { page, rows, tab, button } = await open()
  await tab('Usage').click()
  await shown(rows).toContain('idle')
  await page.route(`**${CHANNEL}/usageByCaller`, (route) => route.abort())
  await button('7 days').click()
  await countOf(rows).toBe(0)
})

test('the cards leave no gap in a window that fits only two side by side', async () => {
  const { page, region } = await open()
  await page.setViewportSize({ width: 760, height: 920 })
  const edgesOf = async (title: string) => {
    const { x, width } = (await region(title).boundingBox())!
    return { left: x, right: x + width }
  }
  const [a2a, hub] = [await edgesOf('A2A server'), await edgesOf('Hub')]
  expect(hub.left).toBeGreaterThan(a2a.right)
  expect(await edgesOf('Activity')).toEqual({ left: a2a.left, right: hub.right })
})

describe('a failed task', () => {
  test('is logged as an error with its cause and caller, and a link that leads to it and back', async () => {
    const prompt = marker()
    const task = await overspend(prompt)
    const { page, panel, region, tab, button } = await open()
    await tab('Log').click()
    await button('Error').click()
    const line = panel.getByRole('listitem').filter({ hasText: task.id })

    await shown(line).toContain(
      `Error a task ended as failed a2a:alice Open task ${task.id} ${statusTextOf(task)}`,
    )
    await shown(line).not.toContain(task.contextId)
    await line.locator('summary').click()
    await shown(line).toContain(`contextId="${task.contextId}"`)
    await button('Open task', line).click()
    await shown(region('Task')).toMatch(/^Failed/)
    await shown(panel).toContain(prompt)
    await page.keyboard.press('Escape')
    await hasFocus(button('Open task', line))
    await countOf(line).toBe(1)
  })

  test("has its cause and its log line in Chinese, while its prompt, the model's error and dsh's log stay as they are", async () => {
    const { id } = await overspend('node restarted')
    dsh.model.on('bad key', { status: 401 })
    const refused = await alice.send('bad key')
    const { page, panel, row, tab, button } = await browser.open(dsh, { locale: 'zh-CN' })

    await button('node restarted').click()
    await shown(panel).toMatch(/node restarted .*BUDGET_EXCEEDED: 任务已使用 \d+ Token/)
    await page.keyboard.press('Escape')
    await shown(row('node restarted')).toMatch(/BUDGET_EXCEEDED: 任务已使用/)
    await shown(row('bad key')).toContain(statusTextOf(refused))
    await tab('日志').click()
    await shown(panel.getByRole('listitem').filter({ hasText: id })).toMatch(
      /错误 任务结束：已失败 .* 任务已使用 .* 信息 任务已接收/,
    )
    expect(dsh.output).not.toMatch(/\p{Script=Han}/u)
  })
})

test('a drain is explained, with the command that ends it', async () => {
  const { entry, panel } = await open()
  await cli(dsh, ['drain'])
  await shown(panel.getByRole('alert')).toMatch(/^The node is draining/)
  await shown(entry).toBe('Cluster !')

  const [, ...args] = (await panel.getByRole('alert').locator('code').innerText()).split(' ')
  await cli(dsh, args)
  await countOf(panel.getByRole('alert')).toBe(0)
})

test('settings that were not applied are shown with their line, until they are mended', async () => {
  const { entry, panel } = await open()
  const chinese = await browser.open(dsh, { locale: 'zh-CN' })
  await dsh.save({ config: { ...saved, server: { prot: 1 } } })
  await shown(panel.getByRole('alert')).toMatch(/not applied.*cordis.patch.yml:1: server.prot: unknown key/)
  await shown(chinese.panel.getByRole('alert')).toMatch(/未生效.*server.prot: 未知的键；server 应为映射/)
  await shown(entry).toBe('Cluster !')
  await dsh.save({ config: saved })
  await countOf(panel.getByRole('alert')).toBe(0)
})

test('a click outside closes the panel, and a text selection that ends there does not', async () => {
  const { page, entry, panel, region } = await open()
  await region('Hub').getByRole('heading').hover()
  await page.mouse.down()
  await page.mouse.move(5, 5)
  await page.mouse.up()
  expect(await panel.isVisible()).toBe(true)

  await page.mouse.click(5, 5)
  await countOf(panel).toBe(0)
  await entry.click()
})

test('a filter is still set after a look at the log', async () => {
  const { tab, button } = await open()
  await button(/^Failed/).click()
  await tab('Log').click()
  await tab('Tasks').click()
  expect(await button(/^Failed/).getAttribute('aria-pressed')).toBe('true')
})
