/** A question ends the agent's turn, and its answer opens the next, so it outlasts eviction and restart. */
import type { ToolDefinition } from '@deepseek-ai/dsh-tools'
import { isAttended, taskOf } from '../current-task.ts'
import { questionsIn } from './ask-arguments.ts'

const PENDING = 'Not answered yet. End your turn now: the answer will be the next message.'

/** Stands in for dsh's tool, which still serves the turns that a person starts in the UI. */
export function durableAskTool(original: ToolDefinition): ToolDefinition {
  return {
    ...original,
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
