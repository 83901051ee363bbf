/** A snapshot is a conversation's state without its open tasks. With it, loading need not read the ended tasks' facts. */
import { z } from 'zod'
import { emptyConversation, type Conversation } from '../../../machines/conversation.ts'
import { FORMAT } from '../migrations.ts'
import type { Schema } from '../schema.ts'
import { checked, decodeRecord } from './record.ts'
import { shapeOf } from './shape.ts'
import { binding } from './vocabulary.ts'

export type StoredSnapshot = Omit<Conversation, 'key' | 'version' | 'tasks'>

const snapshot = shapeOf<StoredSnapshot>()({
  owner: z.string().optional(),
  contextId: z.string().optional(),
  binding: binding.optional(),
  historyLength: z.number().nullable(),
  erasure: z.object({ erasedSeq: z.int().nullable() }).optional(),
})

/** The fields that mark a value as a snapshot. Those of format 1 have no `format`. */
const envelope = z.object({ format: z.int().max(FORMAT).optional(), historyLength: z.number().nullable() })

function snapshotOf({ key, version, tasks, ...rest }: Conversation): StoredSnapshot {
  return rest
}

export function encodeSnapshot(conversation: Conversation): string {
  return JSON.stringify({ format: FORMAT, ...checked(snapshot, snapshotOf(conversation)) })
}

/** A field that is newer than the stored snapshot has the value that a new conversation starts with. */
export function decodeSnapshot({
  key,
  summary,
}: Pick<Schema['conversations'], 'key' | 'summary'>): StoredSnapshot {
  return decodeRecord(key, summary, (value) => {
    const { format, ...stored } = checked(envelope, value)
    return checked(snapshot, { ...snapshotOf(emptyConversation(key)), ...stored })
  })
}
