/** What the commands print, and how they end. */
import { Refusal } from '../../machines/refusal.ts'
import type { Caller } from '../../machines/vocabulary.ts'
import { quote } from '../operator/first-command.ts'

export const EXIT = {
  ok: 0,
  failed: 1,
  usage: 2,
  unavailable: 3,
  inputRequired: 4,
  interrupted: 130,
} as const

export const EXIT_CODES_HELP = `
Exit codes:
  0    done
  1    the task or the command failed, or a check found a problem
  2    wrong usage
  3    the node is not running, or takes no work
  4    the task waits for input
  130  Ctrl-C, which cancels the task`

export interface CommonOptions {
  readonly home?: string
  readonly json?: boolean
}

export function exitCodeFor(error: unknown): number {
  const reason = error instanceof Refusal ? error.reason : undefined
  if (reason === 'invalid') return EXIT.usage
  return reason === 'unavailable' ? EXIT.unavailable : EXIT.failed
}

/** Prints a result as one line of JSON, or as lines for a person. */
export function print({ json }: CommonOptions, result: unknown, lines: readonly string[]): void {
  console.log(json ? JSON.stringify(result) : plain(lines.join('\n')))
}

/** Prints a note for the user on stderr, apart from the result. */
export function remark(text: string): void {
  console.error(plain(text))
}

/** A command to paste into a shell, for the same home as this one. */
export function commandLine({ home }: CommonOptions, ...words: string[]): string {
  return ['dsh-a2a-node', ...words, ...(home === undefined ? [] : ['--home', home])].map(quote).join(' ')
}

/** Removes control characters. Callers and agents write most of what is shown, and must not control the terminal. */
export function plain(text: string): string {
  return text.replaceAll('\r', '').replaceAll(/[^\P{Cc}\n\t]/gu, '\uFFFD')
}

/** Aligns every column but the last, and keeps each row on one line. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)))
  return rows.map((row) =>
    row
      .map((cell, column) => cell.replaceAll(/\s/g, ' ').padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  )
}

export function duration(ms: number): string {
  if (ms < 1000) return `${ms} ms`
  if (ms < 120_000) return `${(ms / 1000).toFixed(1)} s`
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${Math.round(ms / 3_600_000)} h`
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

export function callerName({ door, tenant, id }: Caller): string {
  return door === 'operator' ? door : `${door}:${tenant ? `${tenant}/` : ''}${id || 'anonymous'}`
}
