import { CallId, type ContentBlock, type StreamChunk } from '@deepseek-ai/dsh-llm'
import { nanoid } from 'nanoid'
import type { CallOf } from './harmless.ts'

/** The endpoint of a reasoning model may refuse a past tool call that has no reasoning before it. */
const REASONING = 'These calls never started, so I make them now.'

/**
 * Calls that the model had made and that never started, as the first reply of a continued turn. No model is
 * asked, so an approved call runs exactly as it was approved. dsh logs, guards and runs them like any others.
 */
export class Replay {
  readonly #blocks: ContentBlock[] = [{ type: 'reasoning', text: REASONING }]
  #grantedId: string | undefined

  constructor(calls: readonly CallOf[], granted?: CallOf) {
    for (const call of calls) {
      const id = CallId(`call_${nanoid()}`)
      if (call === granted) this.#grantedId = id
      this.#blocks.push({ type: 'tool-call', id, name: call.name, arguments: call.arguments })
    }
  }

  /** The calls, as the chunks of a model's reply. From the second time on, it returns `undefined`. */
  takeReply(): StreamChunk[] | undefined {
    const chunks = this.#blocks.splice(0).flatMap((block, index): StreamChunk[] => [
      { type: 'block-start', index, blockType: block.type },
      { type: 'block-end', index, block },
    ])
    return chunks.length > 0 ? [...chunks, { type: 'finish', reason: { kind: 'tool-calls' } }] : undefined
  }

  isGranted(callId: string | undefined): boolean {
    return callId !== undefined && callId === this.#grantedId
  }

  /** An approval counts once. If the call asks again, its caller is asked again. */
  spendGrant(): void {
    this.#grantedId = undefined
  }
}
