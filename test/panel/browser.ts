/** Real Chromium on real dsh web, with the panel open. */
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium, type BrowserContextOptions, type Locator, type Page } from 'playwright-core'
import { expect } from 'vitest'
import { cleanUp } from '../support/cleanup.ts'
import type { Dsh } from '../support/dsh.ts'
import { panelHostOf } from './deployment.ts'

export type Browser = Awaited<ReturnType<typeof startBrowser>>
export type OpenPanel = ReturnType<typeof partsOf>

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome']

const VIEWPORT = { width: 1360, height: 920 }
const PANEL = /^(Cluster|集群)$/

/** dsh greets a new home with a notice, until somebody dismisses it. */
const greeted = new WeakSet<Dsh>()

export async function startBrowser() {
  const executablePath = PROGRAMS.flatMap((name) =>
    process.env.PATH!.split(delimiter).map((directory) => join(directory, name)),
  ).find(existsSync)
  if (!executablePath) throw new Error(`The panel's tests need one of these on PATH: ${PROGRAMS.join(', ')}`)
  const browser = await chromium.launch({ executablePath })
  cleanUp(() => browser.close())

  /** dsh's page takes seconds to load, so a test leaves its page to the next that asks for the same. */
  const spare = new Map<string, Page>()

  async function load(dsh: Dsh, options: BrowserContextOptions) {
    const page = await browser.newPage({
      locale: 'en-US',
      viewport: VIEWPORT,
      reducedMotion: 'reduce',
      ...options,
    })
    page.setDefaultTimeout(45_000)
    const dismiss = (button: Locator) => button.click().then(() => greeted.add(dsh))
    if (!greeted.has(dsh))
      await page.addLocatorHandler(page.getByRole('button', { name: /^(Continue|继续)$/ }), dismiss, {
        times: 1,
      })
    return page
  }

  /** Resolves with the panel newly opened. An error that the page does not catch fails the test. */
  async function open(watched: Dsh, options: BrowserContextOptions = {}) {
    const dsh = panelHostOf(watched)
    const kind = JSON.stringify([dsh.root, dsh.uiUrl, options])
    const used = spare.get(kind)
    spare.delete(kind)
    const page = used ?? (await load(dsh, options))
    const parts = partsOf(page)
    const errors: Error[] = []
    page.on('pageerror', (error) => errors.push(error))
    cleanUp(async () => {
      if (!spare.has(kind) && (await reset(parts, options))) spare.set(kind, page)
      else await page.close()
      expect(errors).toEqual([])
    })
    if (!used) {
      // The pages of a dsh that has ended with its test would go on trying to reach it.
      void dsh.process.exited.then(() => spare.get(kind) === page && spare.delete(kind) && page.close())
      await page.goto(dsh.uiUrl)
    }
    await parts.entry.click()
    await parts.panel.waitFor()
    return parts
  }

  return { open }
}

function partsOf(page: Page) {
  const panel = page.getByRole('dialog', { name: PANEL })
  return {
    page,
    entry: page.getByRole('button', { name: PANEL }),
    panel,
    rows: panel.locator('tbody tr:visible'),
    row: (text: string) => panel.getByRole('row').filter({ hasText: text }),
    region: (title: string) => panel.getByRole('region', { name: title, exact: true }),
    tab: (name: string) => panel.getByRole('tab', { name, exact: true }),
    button: (label: string | RegExp, within = panel) =>
      within.getByRole('button', { name: label, exact: true }),
  }
}

/** Undoes what a test did to its page. `false`: it has left the panel, and so may have changed more. */
async function reset({ page, panel }: OpenPanel, { viewport }: BrowserContextOptions) {
  if (page.isClosed() || !(await panel.isVisible())) return false
  await panel.evaluate((dialog: HTMLDialogElement) => dialog.close())
  await page.unrouteAll({ behavior: 'ignoreErrors' })
  await page.setViewportSize(viewport ?? VIEWPORT)
  return true
}

/** The visible text of all that the locator finds, to be awaited with a matcher. */
export const shown = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(' ').replaceAll(/\s+/g, ' '))

export const countOf = (locator: Locator) => expect.poll(() => locator.count())

export const hasFocus = (locator: Locator) => countOf(locator.and(locator.page().locator(':focus'))).toBe(1)

export const inView = (locator: Locator) =>
  expect.poll(() =>
    locator.evaluate((element) => {
      const { left, bottom } = element.getBoundingClientRect()
      return element.contains(document.elementFromPoint(left + 4, bottom - 4))
    }),
  )
