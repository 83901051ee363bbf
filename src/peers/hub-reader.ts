/** Derives a task's outcome from the hub's broadcasts, any of which may be repeated or missed. No I/O. */
import { z } from 'zod'
import type { PeerReport } from '../../machines/peer-call.ts'
import type { PeerOutcome } from '../../machines/peer-conversation.ts'
import type { Part } from '../../machines/vocabulary.ts'
import type { HubEvent } from '../runtime/ports/peers.ts'
import { joinText, MAX_REPLY_BYTES, reportOf, tooLarge, PeerUnreachable } from './transport.ts'

const ANSWER = 'answer'
const LOST: Part = { text: '[A published result was lost on the way. Ask the peer to publish it again.]' }
const TASK_GONE = new Set<unknown>(['taskNotFound', 'wrongState', 'staleAnswer'])

const file = { mediaType: z.string().optional(), filename: z.string().optional() }
const part = z.union([
  z.object({ text: z.string() }),
  z.object({ raw: z.base64(), ...file }),
  z.object({ url: z.string(), ...file }),
  z.object({ data: z.json() }),
])
const chunkData = z.object({
  artifact: z.object({ artifactId: z.string(), parts: z.tuple([part]) }),
  chunk: z.int().nonnegative(),
  lastChunk: z.boolean(),
})
const questionData = z.object({
  status: z.object({
    state: z.literal('TASK_STATE_INPUT_REQUIRED'),
    message: z
      .object({ parts: z.array(part), metadata: z.object({ questionId: z.string().optional() }).optional() })
      .optional(),
  }),
})

/** Why the peer did not take the message, if that is what the event says. */
export function refusalIn({ kind, message, data }: HubEvent): PeerReport | undefined {
  if (kind !== 'failed' || (data && !data.refusal)) return undefined
  const text = message ?? 'it refused the message'
  if (TASK_GONE.has(data?.refusal)) return { type: 'outcome', outcome: { kind: 'gone', text } }
  return reportOf(data?.refusal === 'unavailable' ? new PeerUnreachable(text) : new Error(text))
}

export class HubReader {
  readonly #artifacts = new Map<string, { readonly chunks: Map<number, Part>; count?: number }>()
  #bytes = 0

  read({ kind, taskId, message, data }: HubEvent): PeerOutcome | undefined {
    switch (kind) {
      case 'a2a.artifact-update':
        this.#keep(chunkData.safeParse(data).data)
        return undefined
      case 'a2a.status-update': {
        const status = questionData.safeParse(data).data?.status
        const question = { taskId, id: status?.message?.metadata?.questionId }
        return status && { kind: 'question', parts: status.message?.parts ?? [], question }
      }
      case 'completed':
        return this.#answer(
          data?.truncated ? this.#whole(ANSWER) : [{ text: asText(data?.finalResponse) }],
          data?.artifactCount,
        )
      case 'failed':
        return { kind: 'failure', text: `its task failed: ${asText(data?.errorMessage) || message}` }
      default:
        return undefined
    }
  }

  #keep(update: z.output<typeof chunkData> | undefined): void {
    if (!update) return
    const { artifactId, parts } = update.artifact
    const artifact = this.#artifacts.get(artifactId) ?? { chunks: new Map<number, Part>() }
    if (artifact.chunks.has(update.chunk)) return
    if ((this.#bytes += Buffer.byteLength(JSON.stringify(update))) > MAX_REPLY_BYTES) throw tooLarge()
    artifact.chunks.set(update.chunk, parts[0])
    this.#artifacts.set(artifactId, update.lastChunk ? { ...artifact, count: update.chunk + 1 } : artifact)
  }

  /** An answer with a missing chunk is not an outcome yet. The peer resends it whole when the message is repeated. */
  #answer(answer: Part[] | undefined, artifactCount: unknown): PeerOutcome | undefined {
    if (!answer) return undefined
    const ids = [...this.#artifacts.keys()].filter((id) => id !== ANSWER)
    const published = ids.flatMap((id) => this.#whole(id) ?? [LOST])
    // A repeated answer comes without the artifacts that were broadcast while this node was not listening.
    const isAnyUnheard = typeof artifactCount === 'number' && artifactCount > ids.length
    return { kind: 'answer', parts: [...answer, ...published, ...(isAnyUnheard ? [LOST] : [])] }
  }

  #whole(artifactId: string): Part[] | undefined {
    const artifact = this.#artifacts.get(artifactId)
    if (!artifact || artifact.chunks.size !== artifact.count) return undefined
    const parts = [...artifact.chunks].toSorted(([a], [b]) => a - b).map(([, piece]) => piece)
    // A file is split at multiples of four base64 characters, so its pieces can simply be concatenated.
    const isFile = parts.every((piece) => 'raw' in piece)
    return isFile ? [{ ...parts[0], raw: parts.map(({ raw }) => raw).join('') }] : joinText(parts)
  }
}

function asText(value: unknown): string {
  return typeof value === 'string' ? value : ''
}
