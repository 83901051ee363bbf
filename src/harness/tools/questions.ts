/** A question ends the agent's turn, and its answer opens the next, so it outlasts eviction and restart. */
import type { ToolDefinition } from '@deepseek-ai/dsh-tools'
import { isAttended, taskOf } from '../current-task.ts'
import { questionsIn } from './ask-arguments.ts'

/** A person's message from the chat can come before the answer, and must not be taken for it. */
const PENDING =
  'Not answered yet. End your turn now. The answer will come in a message that says "The user answered".'

type Answers = { answers: { id: string; custom?: string }[] }

/** Stands in for dsh's tool, which still serves the turns that a person starts in the UI. */
export function durableAskTool(original: ToolDefinition): ToolDefinition {
  return {
    ...original,
    output: {
      ...original.output,
      // dsh's chat counts each `custom` in the result as an answer, and would show the question as answered.
      render(args, value) {
        const { answers } = value as Answers
        if (!answers.every(({ custom }) => custom === PENDING)) return original.output.render(args, value)
        const unanswered = answers.map(({ id }) => ({ id, selected: [] }))
        return [{ type: 'text', text: JSON.stringify({ answers: unanswered, note: PENDING }) }]
      },
    },
    async execute(args, exec) {
      if (isAttended(exec.agent)) return original.execute(args, exec)
      const task = taskOf(exec.agent)
      if (!task) throw new Error('this turn belongs to no task, so there is nobody to ask')
      const questions = questionsIn(args)
      task.ask(questions)
      exec.concludeTurn()
      return { answers: questions.map(({ id }) => ({ id, selected: [], custom: PENDING })) }
    },
  }
}
