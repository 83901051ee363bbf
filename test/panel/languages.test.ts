import { describe, expect, test } from 'vitest'
import * as failures from '../../machines/failures.ts'
import { translateCause } from '../../src/panel/client/causes.ts'
import { en, type Key } from '../../src/panel/client/locales/en.ts'
import { zh } from '../../src/panel/client/locales/zh.ts'
import { SENTENCES, TERMS } from '../../src/panel/client/locales/zh-sentences/all.ts'
import { findSentences, HOLE } from './node-sentences.ts'

const holesIn = (text: string) => [...new Set(text.match(/\{\w+\}/g))].toSorted()
const inChinese = (text: string) => translateCause((key) => zh[key], text)

test('each Chinese text has the same values as its English one', () => {
  const pairs = Object.entries(en).map(([key, english]) => [english, zh[key as Key]] as const)
  const differing = [...pairs, ...Object.entries(SENTENCES)].filter(
    ([english, chinese]) => String(holesIn(english)) !== String(holesIn(chinese)),
  )
  expect(differing).toEqual([])
})

describe("the node's own sentences", () => {
  const { shown, all } = findSentences()
  const translated = Object.keys({ ...SENTENCES, ...TERMS }).map((each) => each.replaceAll(/\{\w+\}/g, HOLE))

  test('each has its Chinese in src/panel/client/locales/zh-sentences', () => {
    expect(shown.size).toBeGreaterThan(200)
    expect([...shown].filter(([sentence]) => !translated.includes(sentence))).toEqual([])
  })

  test('no Chinese is left of one that has been reworded or removed', () => {
    expect(translated.filter((sentence) => !all.has(sentence))).toEqual([])
  })

  test.each([
    [failures.outcomeUnknown(['bash']).message, '节点已重启，当时正在调用 bash，调用结果未知'],
    [failures.AGENT_NEVER_OPENED.message, /^无法启动 Agent：dsh 未能及时打开它。待其完成/],
    [failures.WORKSPACE_MISSING.message, /^WORKSPACE_UNAVAILABLE: 此对话的文件不在本节点上。运维/],
    [failures.historyUnavailable('its session is missing').message, /^A2A_\w+: 会话已丢失。对话仍保留/],
    ['a push notification was given up', '推送通知已放弃发送'],
    ['could not connect: connect ECONNREFUSED 127.0.0.1:1', '无法连接：connect ECONNREFUSED 127.0.0.1:1'],
    [
      '/my home/cordis.patch.yml:4: server.port: takes a port from 0 to 65535',
      '/my home/cordis.patch.yml:4: server.port: 应为端口号，范围为 0 到 65535',
    ],
  ])('"%s" is put together from its parts', (english, chinese) => {
    expect(inChinese(english)).toMatch(chinese)
    expect(translateCause((key) => en[key], english)).toBe(english)
  })

  test.each([
    'Authentication Fails, Your api key is invalid',
    'The provider says: task not found',
    'removed your quota. Buy more.',
    'failed',
  ])('"%s" is not one, and stays as it is', (text) => expect(inChinese(text)).toBe(text))

  test('a name in one stays as it is, even if it looks like another', () => {
    expect(inChinese('no task has the id started')).toBe('没有 ID 为 started 的任务')
  })
})
