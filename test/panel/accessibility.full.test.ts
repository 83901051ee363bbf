/** Every view of the panel, checked by axe-core in both themes, and for its fit on a phone. */
import axe from 'axe-core'
import type { BrowserContextOptions } from 'playwright-core'
import { beforeAll, describe, expect, test } from 'vitest'
import { cli } from '../cli/support.ts'
import { KEYS, startLocalHub } from '../hub/support/hubs.ts'
import { startDsh, type Dsh } from '../support/dsh.ts'
import { askToRun } from '../support/prompts.ts'
import { shown, startBrowser, type Browser, type OpenPanel } from './browser.ts'

const MARKDOWN =
  '# Report\n\nSee [the notes](https://example.com) and `code`.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```sh\nls\n```'

const tokenOf = (id: string) => `${id}-0123456789abcdefghijklmnop`

let dsh: Dsh
let browser: Browser

beforeAll(async () => {
  const hub = await startLocalHub()
  await hub.refuse('registerNode', 1000)
  const clients = [
    { id: 'alice', token: tokenOf('alice'), access: 'full', maxTokensPerDay: 1_000_000 },
    { id: 'thrifty', token: tokenOf('thrifty'), access: 'full', maxTokensPerDay: 1 },
  ]
  const config = {
    auth: { clients },
    server: { grpcPort: 0 },
    agent: { sandboxMode: 'read-only' },
    agents: [{ id: 'review' }],
    hub: { hubUrl: hub.url, nodeId: 7, nodeToken: KEYS[7] },
  }
  dsh = await startDsh({ config })
  browser = await startBrowser()
})

/** Shows each view in turn, and resolves to what `inspect` finds in any of them. */
async function tour(view: OpenPanel, inspect: (view: OpenPanel) => Promise<string[]>) {
  const { page, panel, row, region, tab, button } = view
  const found: string[] = []
  async function at(name: string, text: string) {
    await shown(panel).toContain(text)
    found.push(...(await inspect(view)).map((fault) => `${name}: ${fault}`))
  }

  await row('a failure').hover()
  await at('the list', 'refused for the test')
  for (const [title, text] of Object.entries({
    'an answer': 'the notes',
    'a failure': 'Failed',
    'a question': 'Send answer',
    'an approval': 'Allow once',
  })) {
    await button(title).click()
    await shown(region('Task')).toContain(title)
    await at(title, text)
    if (title === 'a question') {
      for (const summary of await panel.locator('summary').all()) await summary.click()
      await at('the diagrams', text)
    }
    await page.keyboard.press('Escape')
  }
  for (const [name, text] of Object.entries({
    Agents: 'review',
    Usage: 'Used up',
    Log: 'a task ended as failed',
  })) {
    await tab(name).click()
    await at(name, text)
  }
  return found
}

async function violations({ page }: OpenPanel) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source)
  const results = await page.evaluate(() =>
    (window as any).axe.run('.a2a-panel', { resultTypes: ['violations'] }),
  )
  return (results as axe.AxeResults).violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, any }) => `${id} ${html.slice(0, 120)} ${any[0]?.message ?? ''}`),
  )
}

/** Controls that are cut off at the side, and views that scroll sideways. */
const misfits = ({ panel }: OpenPanel) =>
  panel.evaluate((dialog) => {
    const { left, right } = dialog.getBoundingClientRect()
    const all = (selector: string) =>
      [...dialog.querySelectorAll(selector)].filter((each) => each.checkVisibility())
    const cutOff = all('button, input, select, textarea').filter((control) => {
      const box = control.getBoundingClientRect()
      return box.left < left || box.right > right
    })
    const scrolling = all('.frame, .page').filter((each) => each.scrollWidth > each.clientWidth)
    return [...cutOff, ...scrolling].map((each) => each.outerHTML.slice(0, 120))
  })

const THEMES: BrowserContextOptions[] = [{ colorScheme: 'light' }, { colorScheme: 'dark' }]

test.each(THEMES)("a new node's panel has no violation in the $colorScheme theme", async (theme) => {
  const view = await browser.open(dsh, theme)
  await shown(view.panel).toContain('curl')
  expect(await violations(view)).toEqual([])
})

describe('with tasks of every kind, and notices', () => {
  beforeAll(async () => {
    const questions = [
      { id: 'q', header: 'Colour', question: 'Which?', options: [{ label: 'teal', description: 'Cool' }] },
    ]
    const approval = { tool: 'bash', arguments: JSON.parse(askToRun('touch it').replace('call bash ', '')) }
    const listing = { tool: 'bash', arguments: { command: 'ls', description: 'List' } }
    dsh.model.on('an answer', ({ toolResults }) => (toolResults.length > 0 ? MARKDOWN : listing))
    dsh.model.on('a failure', { status: 401 })
    dsh.model.on('a question', { tool: 'ask_user_question', arguments: { questions } })
    dsh.model.on('an approval', approval)
    const alice = await dsh.client({ token: tokenOf('alice') })
    for (const prompt of ['an answer', 'a failure', 'a question', 'an approval']) await alice.send(prompt)
    await (await dsh.client({ token: tokenOf('thrifty') })).send('hello')
    await dsh.save({ config: { ...dsh.config, server: { prot: 1 } } })
  })

  test.each(THEMES)('no view has a violation in the $colorScheme theme', async (theme) => {
    expect(await tour(await browser.open(dsh, theme), violations)).toEqual([])
  })

  test.each([760, 360])('every view fits a window of %i px, Close included', async (width) => {
    const view = await browser.open(dsh, THEMES[0])
    await view.page.setViewportSize({ width, height: 740 })
    expect(await tour(view, misfits)).toEqual([])
  })

  test('the notices of a drain and of a node that does not answer have no violation', async () => {
    const views = [await browser.open(dsh, THEMES[0]), await browser.open(dsh, THEMES[1])]
    for (const [text, cause] of [
      ['is draining', () => cli(dsh, ['drain'])],
      ['is not answering', () => dsh.kill()],
    ] as const) {
      await cause()
      for (const view of views) {
        await shown(view.panel).toContain(text)
        expect(await violations(view)).toEqual([])
      }
    }
  })
})
