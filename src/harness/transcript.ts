/** Reads a task's text and progress off the events of its turns. */
import type { ContentBlock } from '@deepseek-ai/dsh-llm'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import type { TurnListener } from '../runtime/ports/agents.ts'
import { streamedTextOf, toolResultOf } from './compat/events.ts'

export class Transcript {
  /** The last assistant message that had any text, or as much of it as has arrived. */
  answer = ''
  readonly #listener: TurnListener
  readonly #reader: Pick<TurnListener, 'text' | 'restartText'> | undefined
  /** Whether the answer comes from a model call that is still under way. */
  #isStreaming = false

  constructor(listener: TurnListener, { streamsText }: { streamsText: boolean }) {
    this.#listener = listener
    this.#reader = streamsText ? listener : undefined
  }

  record(event: SessionEvent): void {
    const delta = streamedTextOf(event)
    if (delta !== undefined) {
      this.#append(delta)
    } else if (event.type === 'assistant/message') {
      this.answer = textIn(event.data.message.content) || this.answer
      this.#isStreaming = false
    } else if (event.type === 'llm/retry') {
      if (this.#isStreaming) this.#restart()
    } else {
      this.#report(event)
    }
  }

  #append(delta: string): void {
    if (!delta) return
    if (!this.#isStreaming) this.#restart()
    this.#isStreaming = true
    this.answer += delta
    this.#reader?.text(delta)
  }

  #restart(): void {
    if (this.answer) this.#reader?.restartText()
    this.answer = ''
  }

  #report({ type, data }: SessionEvent): void {
    const listener = this.#listener
    if (type === 'turn/end') {
      listener.progress({ type, turn: data.turn, reason: data.reason.kind })
    } else if (type === 'step/start' || type === 'step/end') {
      listener.progress({ type, turn: data.turn, step: data.step })
    } else if (type === 'tool/call') {
      listener.progress({ type, turn: data.turn, step: data.step, callId: data.callId, name: data.name })
    } else if (type === 'tool/result') {
      listener.progress({
        type,
        turn: data.turn,
        step: data.step,
        error: toolResultOf(data).isError,
        errorCode: data.error?.code ?? null,
      })
    }
  }
}

export function textIn(content: readonly ContentBlock[]): string {
  return content.map((block) => (block.type === 'text' ? block.text : '')).join('')
}
