/** Answers that are given one for each question, as a message's data part, and their wording. */
import { z } from 'zod'
import { titleOfQuestion } from '../../machines/input.ts'
import type { Part, Question } from '../../machines/vocabulary.ts'

export interface QuestionAnswer {
  /** The question's id. */
  readonly id: string
  /** The labels of the chosen options. */
  readonly selected: readonly string[]
  /** Free text, beside the options or in place of them. */
  readonly custom?: string
}

const labels = z.union([z.array(z.string()), z.string().transform((label) => [label])])

export const questionAnswers = z
  .array(
    z.object({
      id: z.string(),
      selected: labels.nullish().transform((chosen) => chosen ?? []),
      custom: z
        .string()
        .nullish()
        .transform((text) => text ?? undefined),
    }),
  )
  .min(1)

const answersData = z.object({ answers: questionAnswers })

export function answersIn(part: Part): QuestionAnswer[] | undefined {
  return 'data' in part ? answersData.safeParse(part.data).data?.answers : undefined
}

/** Puts structured answers into words, each beside its question. Any other part stays as it is. */
export function wordAnswers(part: Part, questions: readonly Question[]): Part {
  const answers = answersIn(part)
  if (!answers) return part
  const unanswered = new Set(questions)
  const worded = answers.map(({ id, selected, custom }) => {
    // A request that an earlier release stored may repeat an id. Its answers then count in order.
    const named = questions.filter((question) => question.id === id)
    const question = named.find((candidate) => unanswered.has(candidate)) ?? named[0]
    if (question) unanswered.delete(question)
    const title = question ? titleOfQuestion(question, questions) : id
    return `Question: ${title}\nAnswer: ${[...selected, custom].filter(Boolean).join('; ') || '(none given)'}`
  })
  return { text: worded.join('\n\n') }
}
