/** What a stored fact has in place of content that is too large to be held by all who follow its task. */
import type { BlobRef, JsonObject } from './vocabulary.ts'

export interface BulkyMessage {
  /** The message's own, unless that is large too. */
  readonly metadata?: JsonObject
  readonly blob: BlobRef
}

export interface BulkyArtifact {
  readonly name: string
  readonly blob: BlobRef
}
