/** A large message or artifact is stored in a blob. Its fact holds one of these references instead. */
import type { BlobRef, JsonObject } from './vocabulary.ts'

export interface BulkyMessage {
  /** The message's metadata, unless that is large too. */
  readonly metadata?: JsonObject
  readonly blob: BlobRef
}

export interface BulkyArtifact {
  readonly name: string
  readonly blob: BlobRef
}
