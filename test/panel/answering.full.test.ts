import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, describe, expect, test } from 'vitest'
import { CHANNEL } from '../../src/panel/wire.ts'
import { answerOf, stateOf, type Client } from '../support/client.ts'
import type { Dsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { askToRun } from '../support/prompts.ts'
import { countOf, hasFocus, inView, shown, startBrowser, type Browser, type OpenPanel } from './browser.ts'
import { startWatchedNode } from './deployment.ts'

let dsh: Dsh
let browser: Browser
let client: Client

beforeAll(async () => {
  dsh = await startWatchedNode({ config: { agent: { sandboxMode: 'read-only' } } })
  browser = await startBrowser()
  client = await dsh.client()
})

async function openTask(title: string) {
  const view = await browser.open(dsh)
  await view.button(RegExp(title)).click()
  return view
}

async function ask(...questions: object[]) {
  const title = marker()
  const numbered = questions.map((question, index) => ({ id: `q${index}`, ...question }))
  dsh.model.on(title, [
    'My plan has two steps.',
    { tool: 'ask_user_question', arguments: { questions: numbered } },
  ])
  const { id } = await client.send(title)
  return { id, title, ...(await openTask(title)) }
}

async function askApproval(command: string) {
  const title = marker()
  const call = { tool: 'bash', arguments: JSON.parse(askToRun(command).replace('call bash ', '')) }
  dsh.model.on(title, ({ toolResults }) => (toolResults.length > 0 ? 'done' : call))
  const { id } = await client.send(title)
  return { id, title, ...(await openTask(title)) }
}

/** Keeps the page from hearing of any more facts, as in the moment between two polls. Resolves to what ends that. */
async function freeze({ page }: OpenPanel) {
  const thawed = Promise.withResolvers<void>()
  const held = Promise.withResolvers<void>()
  await page.route(`**${CHANNEL}/taskFacts`, async (route) => {
    held.resolve()
    await thawed.promise
    await route.continue()
  })
  await held.promise
  return thawed.resolve
}

describe('questions', () => {
  const options = [{ label: 'yes' }, { label: 'no' }]

  test('that read alike keep their headers and their own answers, all the way to the agent', async () => {
    const { id, panel, region, button } = await ask(
      { header: 'Database orders', question: 'Delete it?', options },
      { header: 'Database scratch', question: 'Delete it?', options },
      { question: 'Tell whom?', options: [{ label: 'Ann' }, { label: 'Bo' }], multi_select: true },
    )
    const [orders, scratch, whom] = [
      'Database orders Delete it?',
      'Database scratch Delete it?',
      'Tell whom?',
    ].map((name) => panel.getByRole('group', { name }))
    await shown(whom!).toContain('Choose one or more')
    await shown(orders!).not.toContain('or more')

    await button('yes', orders).click()
    await button('no', orders).click()
    await orders!.getByLabel('Your answer').fill('it is in use')
    await orders!.getByLabel('Your answer').press('Enter')
    await hasFocus(scratch!.getByLabel('Your answer'))
    await button('yes', scratch).click()
    await button('Ann', whom).click()
    await button('Bo', whom).click()
    await shown(panel).toContain('3 of 3 answered')
    await button('Send answer').click()

    await shown(region('Task')).toMatch(/^Completed/)
    expect(answerOf(await client.get(id))).toContain(
      'Question: 1. [Database orders] Delete it?\nAnswer: no; it is in use\n\n' +
        'Question: 2. [Database scratch] Delete it?\nAnswer: yes\n\n' +
        'Question: 3. Tell whom?\nAnswer: Ann; Bo',
    )
    await shown(region('Timeline')).toMatch(
      /My plan has two steps\..*Database orders .*no; it is in use Database scratch .*Answered by you/,
    )
    await countOf(panel.getByRole('alert')).toBe(0)
  })

  test('that are taller than the view open at the first, and the list names each by its header', async () => {
    const headers = ['orders', 'scratch', 'staging', 'archive', 'reports', 'billing']
    const { id, title, page, panel, row } = await ask(
      ...headers.map((header) => ({ header, question: 'Delete it?', options })),
    )
    await inView(panel.getByText('orders', { exact: true })).toBe(true)

    await page.keyboard.press('Escape')
    await shown(row(title)).toContain('1. [orders] Delete it? 2. [scratch] Delete it?')
    await client.cancel(id)
  })

  test('keep a draft through Escape, the log, a selection that ends outside, and a reload', async () => {
    const { id, title, page, entry, panel, tab, button } = await ask({ question: 'Why?', options })
    const box = panel.getByLabel('Your answer')
    await button('no').click()
    await box.fill('a long reason')

    await page.keyboard.press('Escape')
    await button(title).click()
    await tab('Log').click()
    await tab('Tasks').click()
    await box.hover()
    await page.mouse.down()
    await page.mouse.move(2, 2)
    await page.mouse.up()
    expect(await box.inputValue()).toBe('a long reason')

    await page.reload()
    await entry.click()
    await button(title).click()
    await box.press('Enter')
    await shown(panel).toContain('Answered by you')
    expect(answerOf(await client.settled(id))).toContain('Answer: no; a long reason')
  })

  test('that somebody else answers leave the draft in view, beside the answer that counted', async () => {
    const { id, panel, region } = await ask({ question: 'Where to?' })
    await panel.getByLabel('Your answer').fill('staging, I think')
    await client.send('production', { taskId: id })

    await shown(panel.getByRole('alert')).toMatch(/did not get your answer.*staging, I think/)
    await shown(region('Timeline')).toMatch(/Answered by the caller \(A2A · \S+\) \S+ production/)
  })
})

describe('an approval', () => {
  test('shows its command as lines with nothing hidden, and keeps it once it is decided', async () => {
    const { panel, region, button } = await askApproval('echo "one"\necho two #\u202e\r')
    const command = panel.locator('pre').first()
    const lines = 'echo "one"\necho two #\\u{202e}\\u{d}'
    expect(await command.innerText()).toBe(lines)

    await button('Refuse').click()
    await shown(region('Task')).toMatch(/^Completed.*Refused by you/)
    expect(await command.innerText()).toBe(lines)
    expect(await region('Timeline').locator('code').innerText()).toMatch(/^echo "one"\necho two #\\u\{202e\}/)
  })

  test("says for good that Refuse came after another operator's Allow", async () => {
    const file = marker()
    const late = await askApproval(`touch ${file}`)
    const first = await openTask(late.title)
    await late.button('Refuse').waitFor()
    const thaw = await freeze(late)

    await first.button('Allow once').click()
    await shown(first.region('Task')).toMatch(/^Completed.*Allowed once by you/)
    await late.button('Refuse').click()
    thaw()

    const verdict = /Allowed once by an operator in the panel .*Your “Refuse” was not taken/
    await shown(late.region('Timeline')).toMatch(verdict)
    await late.page.keyboard.press('Escape')
    await late.button(late.title).click()
    await shown(late.region('Timeline')).toMatch(verdict)
    expect(existsSync(join(dsh.workspace, file))).toBe(true)
  })

  test('shows an answer that was unclear, and the words of a refusal', async () => {
    const { id, region, button } = await askApproval('touch never')
    await client.send('what does it do?', { taskId: id })
    await shown(region('Timeline')).toMatch(/neither yes nor no.*what does it do\?/)
    await countOf(button('Allow once')).toBe(1)

    await client.send('no, not on a Friday', { taskId: id })
    await shown(region('Timeline')).toMatch(/Refused by the caller .*no, not on a Friday/)
  })
})

test('neither a double click nor a held key gets past the confirmation of Cancel', async () => {
  const { id, page, region, button } = await askApproval('touch never')
  const requests: string[] = []
  page.on('request', (request) => requests.push(request.url()))

  await button('Cancel').dblclick()
  await button('Confirm').click({ trial: true })
  await page.keyboard.press('Tab')
  await button('Cancel').focus()
  await page.keyboard.down('Enter')
  await button('Confirm').click({ trial: true })
  await page.keyboard.down('Enter')
  await page.keyboard.up('Enter')
  expect(stateOf(await client.get(id))).toBe('input-required')
  expect(requests.filter((url) => url.endsWith('/cancel'))).toEqual([])

  await button('Confirm').click()
  await shown(region('Timeline')).toMatch(
    /ended before anyone answered\. Canceled by an operator in the panel/,
  )
})
