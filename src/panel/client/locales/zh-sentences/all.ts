/**
 * The node's own sentences in Chinese, by their English text, in which `{name}` stands for what varies.
 * `{cause}` and `{remedy}` hold another sentence, and `{term}` one of the terms. Any other value is copied.
 */
import { failures } from './failures.ts'
import { log } from './log.ts'
import { problems } from './problems.ts'
import { refusals } from './refusals.ts'
import { settings } from './settings.ts'
import { terms } from './terms.ts'

export const SENTENCES: Readonly<Record<string, string>> = {
  ...failures,
  ...refusals,
  ...problems,
  ...log,
  ...settings,
}

export const TERMS: Readonly<Record<string, string>> = terms
