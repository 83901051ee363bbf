/** A question ends the agent's turn, and its answer opens the next, so it outlasts eviction and restart. */
import type { ToolDefinition } from '@deepseek-ai/dsh-tools'
import { z } from 'zod'
import type { Part, QuestionRequest } from '../../../machines/vocabulary.ts'
import { isAttended, taskOf } from '../current-task.ts'
import { questionsIn } from './ask-arguments.ts'

const PENDING = 'Not answered yet. End your turn now: the answer will be the next message.'

const answersData = z.object({
  answers: z
    .array(
      z.object({
        id: z.string(),
        selected: z.union([z.array(z.string()), z.string().transform((label) => [label])]).nullish(),
        custom: z.string().nullish(),
      }),
    )
    .min(1),
})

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

/** Puts structured answers into words, beside their questions. Any other part stays as it is. */
export function wordAnswers(part: Part, { questions }: QuestionRequest): Part {
  const answers = 'data' in part ? answersData.safeParse(part.data).data?.answers : undefined
  if (!answers) return part
  const worded = answers.map(({ id, selected, custom }) => {
    const asked = questions.find((candidate) => candidate.id === id)?.question ?? id
    return `Question: ${asked}\nAnswer: ${[...(selected ?? []), custom].filter(Boolean).join('; ')}`
  })
  return { text: worded.join('\n\n') }
}
