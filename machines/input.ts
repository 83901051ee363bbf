/** What an agent's request for input says in words, and what counts as a yes. */
import { textOf, type InputRequest, type Message, type Part, type Question } from './vocabulary.ts'

const YES = /^(?:y|yes|approved?|allow|是|是的|同意|批准|允许)[.!。]?$/iu

/** Only an explicit yes grants: a `yes` text or `{approved: true}`, and nothing beside it that says otherwise. */
export function grantsApproval(message: Message): boolean {
  const text = textOf(message).normalize('NFKC').trim()
  const votes = message.parts.flatMap(voteIn)
  if (text) votes.push(YES.test(text))
  return votes.length > 0 && votes.every(Boolean)
}

function voteIn(part: Part): boolean[] {
  const data = 'data' in part ? part.data : null
  return typeof data === 'object' && data !== null && 'approved' in data ? [data.approved === true] : []
}

export function describeRequest(request: InputRequest): string {
  if (request.kind === 'question') return request.questions.map(describeQuestion).join('\n\n')
  const reason = request.reason ? `: ${request.reason}` : ''
  return `The agent asks for approval to run ${request.toolName}${reason}\nAnswer "yes" to allow it once. Any other answer refuses.`
}

function describeQuestion({ question, options = [] }: Question): string {
  const choices = options.map(
    ({ label, description }) => `- ${label}${description ? `: ${description}` : ''}`,
  )
  return [question, ...choices].join('\n')
}
