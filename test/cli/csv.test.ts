import { expect, test } from 'vitest'
import { csvLine } from '../../src/cli/csv.ts'

test.each([
  ['a2a:ci', 'a2a:ci'],
  ['say "hi", twice', '"say ""hi"", twice"'],
  ['=1+1', "'=1+1"],
  ['-1', "'-1"],
  [' @SUM(A1)', `"' @SUM(A1)"`],
  ['hub:a;+1', `"hub:a;'+1"`],
  ['hub:a\n=1', `"hub:a\n'=1"`],
])('the text %j is written as %j, which no spreadsheet runs', (text, cell) => {
  expect(csvLine([text, 7])).toBe(`${cell},7`)
})
