/** Real Chromium on real dsh web, with the panel open. */
import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium, type BrowserContextOptions, type Locator } from 'playwright-core'
import { expect } from 'vitest'
import { cleanUp } from '../support/cleanup.ts'
import type { Dsh } from '../support/dsh.ts'

export type Browser = Awaited<ReturnType<typeof startBrowser>>

const PROGRAMS = ['chromium', 'chromium-browser', 'google-chrome']

export async function startBrowser() {
  const executablePath = PROGRAMS.flatMap((name) =>
    process.env.PATH!.split(delimiter).map((directory) => join(directory, name)),
  ).find(existsSync)
  if (!executablePath) throw new Error(`The panel's tests need one of these on PATH: ${PROGRAMS.join(', ')}`)
  const browser = await chromium.launch({ executablePath })
  cleanUp(() => browser.close())

  /** An error that the page does not catch fails the test. */
  async function open(dsh: Dsh, options: BrowserContextOptions = {}) {
    const page = await browser.newPage({
      locale: 'en-US',
      viewport: { width: 1360, height: 920 },
      ...options,
    })
    const errors: Error[] = []
    page.on('pageerror', (error) => errors.push(error))
    cleanUp(async () => {
      await page.close()
      expect(errors).toEqual([])
    })
    page.setDefaultTimeout(45_000)
    // dsh greets a new home with a notice.
    await page.addLocatorHandler(page.getByRole('button', { name: /^(Continue|继续)$/ }), (button) =>
      button.click(),
    )
    await page.goto(dsh.uiUrl)

    const name = /^(Cluster|集群)$/
    const entry = page.getByRole('button', { name })
    const panel = page.getByRole('dialog', { name })
    await entry.click()
    await panel.waitFor()
    return {
      page,
      entry,
      panel,
      rows: panel.locator('tbody tr'),
      row: (text: string) => panel.getByRole('row').filter({ hasText: text }),
      region: (title: string) => panel.getByRole('region', { name: title, exact: true }),
      button: (label: string | RegExp, within = panel) =>
        within.getByRole('button', { name: label, exact: true }),
    }
  }

  return { open }
}

/** The visible text of all that the locator finds, to be awaited with a matcher. */
export const shown = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(' ').replaceAll(/\s+/g, ' '))

export const countOf = (locator: Locator) => expect.poll(() => locator.count())

export const hasFocus = (locator: Locator) => countOf(locator.and(locator.page().locator(':focus'))).toBe(1)
