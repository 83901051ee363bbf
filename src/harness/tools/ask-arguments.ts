/** The questions in a call of dsh's tool for asking the user. */
import { z } from 'zod'
import type { Question } from '../../../machines/vocabulary.ts'

export const ASK_TOOL = 'ask_user_question'

const question = z
  .object({
    id: z.string(),
    question: z.string().min(1),
    header: z.string().optional(),
    options: z.array(z.object({ label: z.string(), description: z.string().optional() })).optional(),
    multi_select: z.boolean().optional(),
  })
  .transform(({ multi_select, ...rest }) => ({ ...rest, multiSelect: multi_select }))

const askArguments = z.object({ questions: z.array(question).min(1) })

export function questionsIn(args: unknown): Question[] {
  const parsed = askArguments.safeParse(args)
  if (!parsed.success) throw new Error(z.prettifyError(parsed.error))
  return parsed.data.questions
}
