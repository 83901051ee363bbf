import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { ERROR_CODES } from '../../machines/error-codes.ts'
import { PAGE, withErrorCodes } from '../../scripts/error-table.ts'
import { findPackage, packageRoot } from '../../src/common/package.ts'

const page = readFileSync(PAGE, 'utf8')
const read = (...path: string[]) => readFileSync(join(...path), 'utf8')

/** The codes in the first column of the section's table. */
function codesUnder(heading: string): string[] {
  const section = page.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`))!
  return section.match(/^\|[^|]*/gm)!.flatMap((cell) => cell.match(/(?<=`)[A-Z_]+(?=`)/g) ?? [])
}

test('the table in docs/errors.md is that of the code; `npm run docs` rewrites it', () => {
  expect(page).toBe(withErrorCodes(page))
})

test('the listed codes are exactly those with which the source ends a task', () => {
  // `doctor`'s check of the model has failures too, but they end no task.
  const files = globSync('{machines,src/{harness,runtime,workspaces}}/**/*.ts', {
    cwd: packageRoot,
    exclude: ['**/model-check.ts'],
  })
  const source = files.map((file) => read(packageRoot, file)).join('\n')
  const valueOf = (name: string) => new RegExp(`const ${name} = '(\\w+)'`).exec(source)?.[1] ?? []
  const used = source
    .matchAll(/(?:\bcode: |\bfailed\()(?:'([A-Z\d_]+)'|([A-Z\d_]+)[,\s])/g)
    .flatMap(([, literal, name]) => [literal ?? valueOf(name!)].flat())
  expect(new Set(used)).toEqual(new Set(Object.keys(ERROR_CODES)))
})

test("the model's codes on the page are dsh's", () => {
  const source = ['dsh-llm', 'dsh-llm-deepseek']
    .map((name) => read(findPackage(`@deepseek-ai/${name}`)!, 'lib/index.js'))
    .join('\n')
  const codes = codesUnder('Codes from the model')
  expect(codes).toContain('RATE_LIMIT')
  expect(codes.filter((code) => !source.includes(`"${code}"`))).toEqual([])
})

test('the page has every reason for which the A2A door refuses a request', () => {
  const reasons = read(packageRoot, 'src/doors/a2a/fault.ts').match(/(?<=^ {2})[A-Z_]+(?=: \{ code)/gm)!
  expect(codesUnder('Refused requests').sort()).toEqual(reasons.sort())
})
