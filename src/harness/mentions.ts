/**
 * dsh searches each prompt for its UI's mentions of other sessions. It loads those sessions, fails the turn
 * over a malformed mention, and takes quadratic time on a run of `@[`. So a task's prompt is hidden from that search.
 */
import type { Agent, PreStepDecision } from '@deepseek-ai/dsh-agent'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import { isTaskPrompt } from './current-task.ts'
import { textIn } from './transcript.ts'

const MENTION = /@\[|dsh-session:/

/** The innermost listener empties the prompt before dsh's search sees it, and the outermost puts the text back. */
export function ignoreMentions(agent: Agent): (() => void)[] {
  const mayMention = (message: UserMessage) =>
    isTaskPrompt(agent, message) && MENTION.test(textIn(message.content))
  return [
    agent.ctx.on('agent/pre-step', async ({ messages }, next) => {
      const prompt = messages.find(mayMention)
      return withMessage(await next(), prompt && { ...prompt, content: [] })
    }),
    agent.ctx.on(
      'agent/pre-step',
      async ({ messages }, next) => withMessage(await next(), messages.find(mayMention)),
      { prepend: true },
    ),
  ]
}

function withMessage(decision: PreStepDecision, message: UserMessage | undefined): PreStepDecision {
  if (!message || decision.kind !== 'enter') return decision
  return { ...decision, messages: decision.messages.map((each) => (each.id === message.id ? message : each)) }
}
