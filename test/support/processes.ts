/** A process's children, as Linux lists them. */
import { readFileSync } from 'node:fs'

export const childrenOf = (pid: number) =>
  (readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? []).map(Number)

export const commandOf = (pid: number) => readFileSync(`/proc/${pid}/cmdline`, 'utf8')

/** The id of the child whose command line has this text. */
export const childRunning = (parent: number, text: string) =>
  childrenOf(parent).find((pid) => commandOf(pid).includes(text))!
