/** RFC 4180, for spreadsheets. */

/**
 * A spreadsheet treats a cell that begins with `=`, `+`, `-` or `@` as a formula, even in quotes. Some also
 * split cells at a semicolon or a tab.
 */
const FORMULA_START = /(?<=^|[;,\t\n])(?=[\s"]*[=+\-@＝＋－＠])/gu

export function csvLine(cells: readonly (string | number)[]): string {
  return cells.map((cell) => (typeof cell === 'number' ? cell : textCell(cell))).join(',')
}

function textCell(text: string): string {
  const inert = text.replaceAll(FORMULA_START, "'")
  return /[",;\s]/u.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert
}
