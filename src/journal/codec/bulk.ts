/** A large message or artifact is stored in a blob, and its fact only refers to that. */
import type { Fact, Recorded } from '../../../machines/facts.ts'
import type { BlobRef } from '../../../machines/vocabulary.ts'

/** A larger message or artifact is _bulk_. The limit bounds what a follower of a task holds in memory for each. */
const MAX_INLINE_BYTES = 16 * 1024

/**
 * The fact as it is stored and read. The blob is named after the fact's `seq`, and holds the whole fact's JSON.
 * A fact that has no bulk is returned itself. `json` is the fact's own JSON.
 */
export function withoutBulk(fact: Recorded, json: string): Recorded {
  if ((fact.type !== 'messageReceived' && fact.type !== 'artifactPublished') || blobOf(fact)) return fact
  const bytes = Buffer.byteLength(json)
  if (bytes <= MAX_INLINE_BYTES) return fact
  const blob = { taskId: fact.taskId, name: String(fact.seq), bytes }
  if (fact.type === 'artifactPublished') return { ...fact, artifact: { name: fact.artifact.name, blob } }
  const { metadata } = fact.message
  const isSmall = metadata && Buffer.byteLength(JSON.stringify(metadata)) <= MAX_INLINE_BYTES
  return { ...fact, message: isSmall ? { metadata, blob } : { blob } }
}

export function blobOf(fact: Fact): BlobRef | undefined {
  const content = 'message' in fact ? fact.message : 'artifact' in fact ? fact.artifact : undefined
  return content && 'blob' in content ? content.blob : undefined
}
