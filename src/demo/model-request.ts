/** A chat-completion request, in the form that a script finds convenient. */

export interface RequestBody {
  readonly model: string
  readonly messages: readonly WireMessage[]
  readonly tools?: readonly { readonly function: { readonly name: string } }[]
}

interface WireMessage {
  readonly role: 'system' | 'user' | 'assistant' | 'tool'
  readonly content: string | null | readonly { readonly type: string; readonly text?: string }[]
}

export interface ModelRequest {
  readonly messages: readonly { readonly role: WireMessage['role']; readonly text: string }[]
  /** The text of all the messages together. */
  readonly transcript: string
  /** The user's messages, oldest first, without those that dsh adds in their name. */
  readonly prompts: readonly string[]
  /** The last of `prompts`. */
  readonly prompt: string
  /** What the tools have returned since `prompt`. */
  readonly toolResults: readonly string[]
  /** The names of the tools on offer. */
  readonly tools: readonly string[]
  /** Aborts when the connection closes. */
  readonly signal: AbortSignal
  readonly body: RequestBody
}

/** Matches the start of the context messages that dsh inserts as if the user had written them. */
const INJECTED = /^(<system-reminder>|Current runtime context)/

export function readRequest(body: RequestBody, signal: AbortSignal): ModelRequest {
  const messages = body.messages.map(({ role, content }) => ({ role, text: textOf(content) }))
  const prompts = messages.filter(({ role, text }) => role === 'user' && !INJECTED.test(text))
  const last = prompts.at(-1)
  const sincePrompt = messages.slice(last ? messages.indexOf(last) : 0)
  return {
    messages,
    transcript: messages.map(({ text }) => text).join('\n'),
    prompts: prompts.map(({ text }) => text),
    prompt: last?.text ?? '',
    toolResults: sincePrompt.filter(({ role }) => role === 'tool').map(({ text }) => text),
    tools: body.tools?.map((tool) => tool.function.name) ?? [],
    signal,
    body,
  }
}

function textOf(content: WireMessage['content']): string {
  return typeof content === 'string' ? content : (content ?? []).map((block) => block.text ?? '').join('')
}
