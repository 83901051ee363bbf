/** What the A2A door, the hub door and the peers share of A2A's types. */
import { Part as WirePart, TaskState as WireState } from '@a2a-js/sdk'
import { z } from 'zod'
import type { Part, TaskState } from '../../machines/vocabulary.ts'

export const WIRE_STATES: Record<TaskState, WireState> = {
  submitted: WireState.TASK_STATE_SUBMITTED,
  working: WireState.TASK_STATE_WORKING,
  'input-required': WireState.TASK_STATE_INPUT_REQUIRED,
  completed: WireState.TASK_STATE_COMPLETED,
  failed: WireState.TASK_STATE_FAILED,
  canceled: WireState.TASK_STATE_CANCELED,
  rejected: WireState.TASK_STATE_REJECTED,
}

/** The part of a message's metadata that counts how often its work has been handed from agent to agent. */
export const hopsMetadata = z.object({ delegationHops: z.int().positive().optional().catch(undefined) })

export function fromWirePart(part: WirePart): Part {
  if (part.content?.$case !== 'raw') return WirePart.toJSON(part) as Part
  // The SDK would copy a file's bytes before it encodes them.
  const { buffer, byteOffset, byteLength } = part.content.value
  const raw = Buffer.from(buffer, byteOffset, byteLength).toString('base64')
  return { raw, ...(WirePart.toJSON({ ...part, content: undefined }) as object) }
}

/** Parts with no content are left out. */
export function fromWireParts(parts: readonly WirePart[] = []): Part[] {
  return parts.filter(({ content }) => content).map(fromWirePart)
}

export function toWirePart(part: Part): WirePart {
  const { mediaType = '', filename = '', metadata } = part
  return { content: contentOf(part), mediaType, filename, metadata }
}

function contentOf(part: Part): WirePart['content'] {
  if ('text' in part) return { $case: 'text', value: part.text }
  if ('raw' in part) return { $case: 'raw', value: Buffer.from(part.raw, 'base64') }
  if ('url' in part) return { $case: 'url', value: part.url }
  return { $case: 'data', value: part.data }
}
