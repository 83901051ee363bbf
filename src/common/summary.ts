/** Shortens an agent's text and masks the credentials in it, so that it is fit for a caller's logs. */
import { MASK } from './secrets.ts'

const MAX_LENGTH = 160
/**
 * How much text is read. It is masked before it is shortened, since a credential cut in half would not be
 * recognised.
 */
const READ_LENGTH = 1000

const VALUE = String.raw`(?:"[^"]*"?|'[^']*'?|[^\s"'&;]+)`
const NAME = String.raw`(?:token|secret|passw(?:or)?d|key|credentials?)`

/** Where credentials usually appear in a command. Each pattern's first group is kept, and the rest is masked. */
const CREDENTIALS = [
  String.raw`(://)[^\s/@]+(?=@)`,
  String.raw`(\b(?:authorization|cookie):\s?)[^"']+`,
  String.raw`(\bbearer\s)[\w.~+/=-]{8,}`,
  String.raw`(${NAME}(?:=|["']?:\s?))${VALUE}`,
  String.raw`(\s--[\w-]*${NAME}\s)${VALUE}`,
  String.raw`(\s(?:-u|--user)[\s=]["']?[^\s:"']*:)[^\s"']+`,
].map((source) => new RegExp(source, 'giu'))

export function summarise(text: string): string {
  return onOneLine(summariseLines(text))
}

export function onOneLine(summary: string): string {
  return summary.replaceAll('\n', ' ')
}

/** Keeps the line breaks, without which a script's commands would read as one. */
export function summariseLines(text: string): string {
  const lines = text
    .slice(0, READ_LENGTH)
    .replaceAll(/[\s\p{Cc}]+/gu, (gap) => (gap.includes('\n') ? '\n' : ' '))
  const masked = CREDENTIALS.reduce((rest, pattern) => rest.replaceAll(pattern, `$1${MASK}`), lines).trim()
  const characters = Array.from(masked.toWellFormed())
  const isWhole = text.length <= READ_LENGTH && characters.length <= MAX_LENGTH
  return isWhole ? characters.join('') : `${characters.slice(0, MAX_LENGTH - 1).join('')}…`
}
