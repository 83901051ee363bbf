/** The `usage` command. */
import type { UsageFilter, UsageRow } from '../operator/usage.ts'
import { connect } from './connect.ts'
import { csvLine } from './csv.ts'
import { EXIT, plain, print, table, type CommonOptions } from './output.ts'

export interface UsageOptions extends CommonOptions, UsageFilter {
  readonly csv?: boolean
}

const NAMES = { day: 'DAY', caller: 'CALLER', agent: 'AGENT' } as const
const COUNTS = {
  tasks: 'TASKS',
  inputTokens: 'INPUT',
  cacheReadTokens: 'CACHED',
  outputTokens: 'OUTPUT',
  reasoningTokens: 'REASONING',
  totalTokens: 'TOKENS',
} as const
const HEADINGS: Record<keyof UsageRow, string> = { ...NAMES, ...COUNTS }
const FIELDS = Object.keys(HEADINGS) as (keyof UsageRow)[]

export async function usage(options: UsageOptions): Promise<number> {
  const { since, until, caller, agent } = options
  await using connection = await connect(options)
  const rows = await connection.node.usage({ since, until, caller, agent })
  // Remove control characters before checking for formulas, since removing them afterwards could uncover one.
  const cells = rows.map((row) => FIELDS.map((field) => plainCell(row[field])))
  const lines = options.csv
    ? [FIELDS, ...cells].map(csvLine)
    : table([Object.values(HEADINGS), ...cells, totalOf(rows)].map((row) => row.map(String)))
  print(options, { usage: rows }, lines)
  return EXIT.ok
}

function plainCell(cell: string | number): string | number {
  return typeof cell === 'string' ? plain(cell) : cell
}

function totalOf(rows: readonly UsageRow[]): (string | number)[] {
  const fields = Object.keys(COUNTS) as (keyof typeof COUNTS)[]
  return ['Total', '', '', ...fields.map((field) => rows.reduce((sum, row) => sum + row[field], 0))]
}
