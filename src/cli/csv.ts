/** RFC 4180, for spreadsheets. */

/** A spreadsheet runs a cell that begins with one of these, even in quotes. Some split cells at a semicolon or a tab too. */
const FORMULA_START = /(?<=^|[;,\t\n])(?=[\s"]*[=+\-@＝＋－＠])/gu

export function csvLine(cells: readonly (string | number)[]): string {
  return cells.map((cell) => (typeof cell === 'number' ? cell : textCell(cell))).join(',')
}

function textCell(text: string): string {
  const inert = text.replaceAll(FORMULA_START, "'")
  return /[",;\s]/u.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert
}
