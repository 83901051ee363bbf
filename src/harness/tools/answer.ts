/**
 * The tool through which the model gives a JSON answer. A provider caches a request from its start, where the tools
 * are, so a tool that came and went would make a conversation pay for its whole history again each time. A
 * conversation therefore has this tool for good if its first task asks for JSON, and otherwise never.
 */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { defineTool, type ToolDefinition } from '@deepseek-ai/dsh-tools'

export const ANSWER_TOOL = 'submit_answer'
const DESCRIPTION = 'Give the final answer to a task that asks for JSON. This ends your turn.'

export type AnswerCall = Parameters<ToolDefinition['execute']>[1]

export function answerTool(submit: (value: unknown, exec: AnswerCall) => Promise<string>): ToolDefinition {
  return defineTool({
    name: ANSWER_TOOL,
    description: DESCRIPTION,
    parameters: {
      value: { type: 'json', required: true, description: 'The answer, as the task describes it.' },
    },
    output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
    execute: ({ value }, exec) => submit(value, exec),
  })
}

/** Whether the model was offered the tool in the conversation's latest request. `undefined` before the first request. */
export function hasAnswerTool({ session }: Agent): boolean | undefined {
  const request = session.requestHeader()
  if (!request) return undefined
  // The preset `code` describes the tools in the system prompt.
  const { tools = [], system = '' } = request
  return tools.some(({ name }) => name === ANSWER_TOOL) || system.includes(DESCRIPTION)
}

/** Keeps the tool on offer during a task that does not ask for JSON, if the conversation has it. */
export function keepAnswerTool(agent: Agent): Disposable | undefined {
  if (!hasAnswerTool(agent)) return undefined
  const refuse = () => Promise.reject(new Error('this task does not ask for JSON; give your answer as text'))
  return { [Symbol.dispose]: agent.ctx.tools.register(answerTool(refuse)) }
}
