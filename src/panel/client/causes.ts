/**
 * Says the node's own sentences in the reader's language. The node logs them, stores them and sends them to callers
 * in English, so the panel recognises them by their text. Whatever it does not recognise stays as it is.
 */
import type { Translate } from './locales/en.ts'
import { SENTENCES, TERMS } from './locales/zh-sentences/all.ts'

const HOLE = /\{(\w+)\}/g

/** What may stand before a sentence: an error code, a file and line, or the names of settings. */
const LABEL = /^(\S+(, \S+)*|.*:\d+)$/

/** No sentence of the node's is longer, and matching costs more with the length. */
const MAX_LENGTH = 2000

const ANY_TERM = Object.keys(TERMS).map(escape).join('|')

/** The longest come first, since a short pattern can match a longer sentence too. */
const PATTERNS = Object.entries(SENTENCES)
  .toSorted(([a], [b]) => b.replaceAll(HOLE, '').length - a.replaceAll(HOLE, '').length)
  .map(([english, chinese]) => ({ pattern: patternOf(english), chinese }))

/** For a failure, a refusal, a problem or a log message. Never for what a caller or the model wrote. */
export function translateCause(t: Translate, text: string): string {
  return t('locale') === 'en' || text.length > MAX_LENGTH ? text : toChinese(text)
}

/** An error and its causes are joined by colons. After the first that is not the node's own, none is. */
function toChinese(text: string): string {
  const [label = '', ...rest] = text.split(': ')
  if (rest.length > 0 && LABEL.test(label)) return `${label}: ${toChinese(rest.join(': '))}`
  const whole = translateSentence(text)
  if (whole !== undefined) return whole
  const first = rest.length > 0 ? translateSentence(label) : undefined
  return first === undefined ? text : `${first}：${toChinese(rest.join(': '))}`
}

function translateSentence(text: string): string | undefined {
  for (const { pattern, chinese } of PATTERNS) {
    const match = pattern.exec(text)
    if (match)
      return chinese.replaceAll(HOLE, (_hole, name: string) => fill(name, match.groups?.[name] ?? ''))
  }
  return undefined
}

function fill(hole: string, value: string): string {
  if (hole.startsWith('term')) return TERMS[value] ?? value
  return hole === 'cause' || hole === 'remedy' ? toChinese(value) : value
}

function patternOf(english: string): RegExp {
  const group = (_hole: string, name: string) => `(?<${name}>${name.startsWith('term') ? ANY_TERM : '.*?'})`
  return new RegExp(`^${escape(english).replaceAll(HOLE, group)}$`, 's')
}

function escape(text: string): string {
  return text.replaceAll(/[$()*+.?[\\\]^|]/g, '\\$&')
}
