/** A task's request in the chat of a replica that does not own its conversation. */
import { expect, test } from 'vitest'
import { answerOf } from '../support/client.ts'
import { askUser } from '../support/prompts.ts'
import { shown, startBrowser } from './browser.ts'
import { openChat } from './chat.ts'
import { startWatchedReplica } from './deployment.ts'

test("another replica's chat shows the question, here in Chinese, and what is typed there answers it", async () => {
  const dsh = await startWatchedReplica()
  const client = await dsh.client()
  const { id } = await client.send(askUser('Which one?', 'this', 'that'), { contextId: 'elsewhere' })
  const browser = await startBrowser()
  await using chat = await openChat(
    await browser.open(dsh, { locale: 'zh-CN', colorScheme: 'dark' }),
    'elsewhere',
  )
  await shown(chat.request).toMatch(/^远程任务正在等待你的答复 .*Which one\?/)

  await chat.type('that')
  await expect
    .poll(async () => answerOf(await client.get(id)))
    .toBe('echo: The user answered your question:\nthat')
})
