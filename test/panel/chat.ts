/** dsh's own chat, reached as an operator reaches it: by Open session in the panel. */
import { cliJson } from '../cli/support.ts'
import type { Dsh } from '../support/dsh.ts'
import type { OpenPanel } from './browser.ts'

export const sessionOf = async (dsh: Dsh, taskId: string): Promise<string> =>
  (await cliJson(dsh, 'tasks', taskId)).sessionId

/** Opens the session of the first row with this text. Disposal opens the panel again, so that the page is reused. */
export async function openChat(opened: OpenPanel, rowText: string) {
  const { page, row, entry } = opened
  await row(rowText)
    .first()
    .getByTitle(/^(Open session|打开会话)$/)
    .click()
  // Until the panel closes, the composer is still the previous session's.
  await opened.panel.waitFor({ state: 'hidden' })
  const seat = page.locator('[data-composer-seat]')
  const composer = seat.locator('textarea').last()
  return {
    ...opened,
    seat,
    composer,
    request: seat.getByRole('region'),
    messages: page.locator('[data-conversation-scroll]'),
    sidebar: page.getByRole('tree'),
    /** Where dsh shows why a message was not sent. */
    toasts: page.locator('body'),
    async type(text: string) {
      await composer.fill(text)
      await composer.press('Enter')
    },
    [Symbol.asyncDispose]: () => entry.click(),
  }
}
