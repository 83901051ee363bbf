/** Reads a session's events and messages, whose shapes differ in later versions of dsh. */
import type { Session, SessionEvent, UserMessage } from '@deepseek-ai/dsh-session'

type ToolResult = Extract<SessionEvent, { type: 'tool/result' }>['data']

/** The system prompt's parts that hold the persona. Later versions split it in two. */
export const PERSONA_PARTS = ['deployment:persona', 'deployment:persona-prefix', 'deployment:persona-suffix']

/** Later versions have only the deprecated `snapshotEvents()`. */
export function eventsOf(session: Session): readonly SessionEvent[] {
  return session.events
}

/** The text that the model has just streamed, if any. Later versions send it as `agent/assistant-stream` instead. */
export function streamedTextOf({ type, data }: SessionEvent): string | undefined {
  return type === 'assistant/chunk' && data.chunk.type === 'text-delta' ? data.chunk.text : undefined
}

/** Later versions have `isError` on the message, and the tool's own blocks as its content. */
export function toolResultOf({ message }: ToolResult) {
  const [{ toolCallId, isError, content }] = message.content
  return { callId: toolCallId, isError: isError === true, content }
}

/** The plugin that wrote a message, or else its kind. In later versions each plugin has a kind of its own. */
export function producerOf({ source }: UserMessage): string {
  return source.kind === 'plugin' ? source.plugin : source.kind
}

export function pluginSource(plugin: string): UserMessage['source'] {
  return { kind: 'plugin', plugin }
}
