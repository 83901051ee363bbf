/** What the offline demo model answers. It can do the two jobs that the README and the guide show, and else it echoes. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { ModelRequest } from './model-request.ts'
import type { ModelReply } from './model-server.ts'

const QUOTED_PROMPTS = 5
const QUOTED_CHARACTERS = 200
const COUNT = /^count to (\d{1,2})\b/im
const COUNT_STEP_MS = 1000
const ASK_THEN_WRITE = /^ask me for (.+?),? then write it to (\S*\w)/im
/** How the node tells an agent that its turn goes on after a restart. */
const INTERRUPTION = /^<system-reminder>\nYour work on the current task was interrupted/

export function demoScript(request: ModelRequest): ModelReply | Promise<ModelReply> {
  const { prompt, prompts, toolResults } = request
  const [, target] = COUNT.exec(prompt) ?? []
  if (target) return count(Number(target), request)

  const [, wanted] = ASK_THEN_WRITE.exec(prompt) ?? []
  if (wanted && toolResults.length === 0) {
    const questions = [{ id: 'text', question: `Please give me ${wanted}.` }]
    return { tool: 'ask_user_question', arguments: { questions } }
  }

  // The answer to a question is the next prompt.
  const [, , path] = ASK_THEN_WRITE.exec(prompts.at(-2) ?? '') ?? []
  if (!path) return echo(request)
  if (toolResults.length === 0)
    return { tool: 'write', arguments: { file_path: path, content: `${prompt}\n` } }
  return toolResults.find((result) => result.startsWith('Error')) ?? `I wrote it to ${path}.`
}

/**
 * Makes one tool call a second, which leaves time to kill the node. The model keeps no state, so it knows how far it
 * has got only from the session. The tool has no side effects, so the task goes on even if the kill lands in a call.
 */
async function count(
  target: number,
  { prompt, messages, toolResults, signal }: ModelRequest,
): Promise<ModelReply> {
  const done = toolResults.length
  if (done < target) {
    if (done > 0) await sleep(COUNT_STEP_MS, undefined, { signal })
    const todos = [{ content: `Count to ${done + 1}`, status: 'completed' }]
    return { tool: 'todo_write', arguments: { todos } }
  }
  const turn = messages.slice(messages.findLastIndex(({ text }) => text === prompt))
  const interruptions = turn.flatMap(({ text }, index) =>
    INTERRUPTION.test(text) ? turn.slice(0, index).filter(({ role }) => role === 'tool').length : [],
  )
  const aside = interruptions.length > 0 ? ` I was interrupted after ${interruptions.join(' and ')}.` : ''
  return `I counted to ${target} in ${done} tool calls.${aside}`
}

/** Quoting earlier messages shows that they were kept. */
function echo({ prompt, prompts }: ModelRequest): string[] {
  const earlier = prompts.slice(0, -1).slice(-QUOTED_PROMPTS)
  const answer = [
    'This is the offline demo model, not a real one: set DEEPSEEK_API_KEY for that.',
    `You said: ${quote(prompt)}.`,
    ...(earlier.length > 0 ? [`Earlier in this conversation: ${earlier.map(quote).join(', ')}.`] : []),
  ].join(' ')
  return answer.split(/(?<= )/)
}

function quote(text: string): string {
  const start = text.slice(0, QUOTED_CHARACTERS).toWellFormed()
  return `“${start}${start.length < text.length ? '…' : ''}”`
}
