/** The message that opens a continued turn. dsh starts no turn without one, and the prompt must not be given again. */
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import { pluginSource, producerOf } from '../compat/events.ts'

export const NOTICE_SOURCE = 'dsh-a2a-node'

const OPENING =
  'Your work on the current task was interrupted, and goes on now. Continue from where you were. ' +
  'Do not repeat a tool call that has finished. A reply that was cut off must be written again in full.'

export function notice(explanations: readonly string[]): UserMessage {
  return reminder([OPENING, ...explanations])
}

/** A message from the node, which the model can tell from its caller's. */
export function reminder(lines: readonly string[]): UserMessage {
  const text = ['<system-reminder>', ...lines, '</system-reminder>'].join('\n').toWellFormed()
  return createUserMessage({
    content: [{ type: 'text', text }],
    source: pluginSource(NOTICE_SOURCE),
  })
}

export function isNotice(message: UserMessage): boolean {
  return producerOf(message) === NOTICE_SOURCE
}
