/** Makes one short line of an agent's text, fit for a caller's logs. */
import { MASK } from './secrets.ts'

const MAX_LENGTH = 160
/** Masking comes before the cut, which could leave a credential unrecognisable. It reads this far. */
const READ_LENGTH = 1000

const VALUE = String.raw`(?:"[^"]*"?|'[^']*'?|[^\s"'&;]+)`
const NAME = String.raw`(?:token|secret|passw(?:or)?d|key|credentials?)`

/** The usual places of a credential in a command. The first group of each is kept. */
const CREDENTIALS = [
  String.raw`(://)[^\s/@]+(?=@)`,
  String.raw`(\b(?:authorization|cookie): ?)[^"']+`,
  String.raw`(\bbearer )[\w.~+/=-]{8,}`,
  String.raw`(${NAME}(?:=|["']?: ?))${VALUE}`,
  String.raw`( --[\w-]*${NAME} )${VALUE}`,
  String.raw`( (?:-u|--user)[ =]["']?[^\s:"']*:)[^\s"']+`,
].map((source) => new RegExp(source, 'giu'))

export function summarise(text: string): string {
  const line = text.slice(0, READ_LENGTH).replaceAll(/[\s\p{Cc}]+/gu, ' ')
  const masked = CREDENTIALS.reduce((rest, pattern) => rest.replaceAll(pattern, `$1${MASK}`), line).trim()
  const characters = Array.from(masked.toWellFormed())
  const isWhole = text.length <= READ_LENGTH && characters.length <= MAX_LENGTH
  return isWhole ? characters.join('') : `${characters.slice(0, MAX_LENGTH - 1).join('')}…`
}
