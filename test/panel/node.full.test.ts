import { rmSync } from 'node:fs'
import { beforeAll, expect, test } from 'vitest'
import { busyPort } from '../support/busy-port.ts'
import { prepareDsh, startDsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { marker } from '../support/model.ts'
import { runToEnd } from '../support/program.ts'
import { countOf, shown, startBrowser, type Browser } from './browser.ts'
import { askUser } from '../support/prompts.ts'
import { storeTasks } from './stored-tasks.ts'

let browser: Browser

beforeAll(async () => {
  browser = await startBrowser()
})

test('a new node shows a command that holds no token, and that sends the first task', async () => {
  const dsh = await startDsh()
  const { panel, rows, region } = await browser.open(dsh)
  await shown(region('A2A server')).toContain(`Listening Address ${dsh.url}`)
  await shown(region('Hub')).toMatch(/^Hub Off/)

  const command = await panel.locator('pre').innerText()
  expect(command).not.toContain(dsh.token)
  await runToEnd('bash', ['-c', command])

  await shown(rows).toMatch(/^Completed Hello/)
})

test('the panel says when dsh is gone, recovers by itself, and still has the tasks', async () => {
  const dsh = await startDsh({ uiPort: await freePort() })
  const [client, held] = [await dsh.client(), dsh.model.hold()]
  await client.send(askUser('Still there?'))
  await client.submit(held.prompt)
  await held.reached()
  const { panel, row, region } = await browser.open(dsh)
  await shown(row(held.prompt)).toMatch(/^Running/)

  await dsh.kill()
  await shown(panel.getByRole('alert')).toMatch(/^The node is not answering/)
  await shown(region('A2A server')).toMatch(/^A2A server Unknown/)

  await dsh.start()
  await countOf(panel.getByRole('alert')).toBe(0)
  held.release()
  await shown(row(held.prompt)).toMatch(/^Completed/)
  await shown(row('Still there?')).toMatch(/^Needs input/)

  await dsh.reload()
  await shown(region('A2A server')).toContain(`Listening Address ${dsh.url}`)
})

test("a confined caller's task opens its dsh session, even once its agent has been released", async () => {
  const token = marker() + marker()
  const dsh = await startDsh({ config: { auth: { tokens: [token] }, agent: { contextIdleTtlMs: 1000 } } })
  const { page, panel, row, region, button } = await browser.open(dsh)
  const word = marker()
  await (await dsh.client({ token })).send(word)
  await shown(row(word)).toMatch(/^Completed/)
  await shown(region('Load')).toContain('Live agents 0')

  await button('Open session', row(word)).click()

  await countOf(panel).toBe(0)
  await shown(page.locator('body')).toContain(`echo: ${word}`)
})

test('a door that could not open says why, in its card and in the log', async () => {
  const port = await busyPort()
  const dsh = await startDsh({ config: { server: { port }, hub: { nodeId: 7 } } })

  const { entry, panel, region, button } = await browser.open(dsh)
  await shown(region('Hub')).toMatch(/^Hub Misconfigured .*token/i)
  await shown(entry).toBe('Cluster !')

  await shown(region('A2A server')).toMatch(RegExp(`^A2A server Failed .*${port}`))
  await panel.getByRole('tab', { name: 'Log' }).click()
  await shown(panel.getByRole('listitem')).toMatch(/Info started.*Error could not start/)
  await button('Error').click()
  await shown(panel.getByRole('listitem')).toMatch(/^(?!.*Info started).*Error could not start/)
})

test('a node that cannot store work says why, and goes back to work by itself', async () => {
  const dsh = await startDsh()
  const limitFiles = (bytes) => runToEnd('prlimit', [`--pid=${dsh.process.child.pid}`, `--fsize=${bytes}:`])
  const { entry, panel } = await browser.open(dsh, { locale: 'zh-CN' })
  await limitFiles(1)
  await expect((await dsh.client()).send('refused')).rejects.toThrow()

  await shown(panel.getByRole('alert')).toMatch(/^节点无法接收任务：任务库所在的磁盘.* 新任务会被拒绝/)
  await shown(panel.locator('.top')).toContain('无法保存任务')
  await shown(entry).toBe('集群 !')
  await limitFiles('unlimited')
  await countOf(panel.getByRole('alert')).toBe(0)
})

test('a node that has lost its journal says so, and does not look like a new one', async () => {
  const dsh = await startDsh()
  await dsh.stop()
  rmSync(dsh.dataDirectory, { recursive: true })
  await dsh.start()
  const { panel } = await browser.open(dsh)

  await shown(panel.getByRole('alert')).toContain('journal')
  await shown(panel).toMatch(/Refusing work|Recovering/)
  await shown(panel).not.toContain('No tasks yet')
})

test('10,000 stored tasks are counted, paged and searched, and bury no task that needs input', async () => {
  const dsh = await prepareDsh()
  await storeTasks(dsh, 10_000)
  await dsh.start()
  await (await dsh.client()).send(askUser('Seen?'))
  const { panel, rows, region, button } = await browser.open(dsh)

  await shown(button(/^All/)).toBe('All 10,001')
  await countOf(rows).toBe(51)
  await shown(rows).toMatch(/^Needs input .*Completed stored 9999 /)
  await button('Next').click()
  await shown(rows.first()).toMatch(/^Completed stored 9949 /)
  await countOf(rows).toBe(50)

  await button(/^Failed/).click()
  await button('stored 0').click()
  await shown(region('Task')).toMatch(/^Failed/)
  await countOf(region('Tasks in this conversation').getByRole('listitem')).toBe(20)
  await button('Next').click()
  await shown(region('Tasks in this conversation')).toContain('stored 9790')
  await countOf(panel.getByRole('alert')).toBe(0)
})
