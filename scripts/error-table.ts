/** The table of codes in docs/errors.md. `npm run docs` writes it; a test checks it. */
import { readFileSync, writeFileSync } from 'node:fs'
import { ERROR_CODES } from '../machines/error-codes.ts'

export const PAGE = new URL('../docs/errors.md', import.meta.url)
const GENERATED = /(?<=<!-- codes: written by `npm run docs` -->\n)[^]*(?=<!-- end of codes -->)/

export function withErrorCodes(page: string): string {
  if (!GENERATED.test(page)) throw new Error('docs/errors.md has no place for the table of codes')
  const table = [
    '<!-- prettier-ignore -->',
    '| `errorCode` | Cause | What the caller should do |',
    '| --- | --- | --- |',
    ...Object.entries(ERROR_CODES).map(
      ([code, { cause, remedy }]) => `| \`${code}\` | ${cause} | ${remedy} |`,
    ),
  ]
  return page.replace(GENERATED, () => `\n${table.join('\n')}\n\n`)
}

if (import.meta.main) writeFileSync(PAGE, withErrorCodes(readFileSync(PAGE, 'utf8')))
