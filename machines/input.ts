/** Puts an agent's request for input into words, and reads the caller's answer to an approval request. */
import { readYesOrNo } from './yes-or-no.ts'
import { textOf, type InputRequest, type Message, type Part, type Question } from './vocabulary.ts'

export type ApprovalAnswer =
  | { readonly kind: 'yes' }
  /** `words` is the caller's whole text if it says more than no, and is otherwise empty. */
  | { readonly kind: 'no'; readonly words: string }
  | { readonly kind: 'unclear' }

/**
 * A yes is `{approved: true}`, or a text that says yes and nothing else. A yes with a condition, a question,
 * and a message whose parts disagree are all unclear.
 */
export function readApproval(message: Message): ApprovalAnswer {
  const text = textOf(message).trim()
  const said = text ? readYesOrNo(text) : undefined
  const votes = message.parts.flatMap(voteIn)
  const readings = said ? [...votes, said] : votes
  if (readings.length > 0 && readings.every((reading) => reading === 'yes')) return { kind: 'yes' }
  const refuses = readings.includes('no') || readings.includes('noAndMore')
  if (!refuses || readings.includes('yes')) return { kind: 'unclear' }
  return { kind: 'no', words: said === 'no' ? '' : text }
}

function voteIn(part: Part): ('yes' | 'no' | 'unclear')[] {
  const data = 'data' in part ? part.data : null
  if (typeof data !== 'object' || data === null || !('approved' in data)) return []
  return [data.approved === true ? 'yes' : data.approved === false ? 'no' : 'unclear']
}

export function describeRequest(request: InputRequest): string {
  if (request.kind === 'question')
    return request.questions.map((question) => describeQuestion(question, request.questions)).join('\n\n')
  const reason = request.reason ? `: ${request.reason}` : ''
  const again = request.unclearAnswers ? 'That answer was neither yes nor no, so nothing was run.\n' : ''
  return `${again}The agent asks for approval to run ${request.toolName}${reason}\nAnswer "yes" to allow it once, or "no" to refuse. Words after a "no" are passed on to the agent.`
}

/** The question with its header, and with its number if it is one of several: `2. [Database orders] Delete it?` */
export function titleOfQuestion(question: Question, asked: readonly Question[]): string {
  const number = asked.length > 1 ? `${asked.indexOf(question) + 1}. ` : ''
  return `${number}${question.header ? `[${question.header}] ` : ''}${question.question}`
}

function describeQuestion(question: Question, asked: readonly Question[]): string {
  const { options = [], multiSelect } = question
  const choices = options.map(
    ({ label, description }) => `- ${label}${description ? `: ${description}` : ''}`,
  )
  const mark = multiSelect && options.length > 1 ? ' (choose one or more)' : ''
  return [titleOfQuestion(question, asked) + mark, ...choices].join('\n')
}

/** An answer names its question by id, but the model chooses the ids and may repeat one. A repeat gets a suffix. */
export function withUniqueIds(questions: readonly Question[]): Question[] {
  const taken = new Set<string>()
  return questions.map((question) => {
    let { id } = question
    for (let suffix = 2; taken.has(id); suffix++) id = `${question.id}-${suffix}`
    taken.add(id)
    return { ...question, id }
  })
}
