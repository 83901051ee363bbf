import { createInterface } from 'node:readline/promises'
import { invalid } from '../../machines/refusal.ts'
import { remark } from './output.ts'

/** Asks a person before something that cannot be undone. Anything but a yes throws `refusal`. */
export async function confirm(warning: string, question: string, refusal: string): Promise<void> {
  remark(warning)
  if (!process.stdin.isTTY) throw invalid(`${refusal}. Add --yes to confirm`)
  using terminal = createInterface({ input: process.stdin, output: process.stderr })
  // Ctrl-C and Ctrl-D reject the question, and mean no.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => '')
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error(refusal)
}
