import type { ModelRequest } from './model-request.ts'

const QUOTED_PROMPTS = 5
const QUOTED_CHARACTERS = 200

/** What `start` answers with when it has no API key. Quoting earlier messages shows that they were kept. */
export function demoScript({ prompt, prompts }: ModelRequest): string[] {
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
