import { z } from 'zod'
import type { Fact, Recorded, TaskFact } from '../../../machines/facts.ts'
import type { ConversationKey, TaskId } from '../../../machines/ids.ts'
import { foldTask, type Task } from '../../../machines/task.ts'
import { UnreadableRecord } from '../errors.ts'
import { FORMAT } from '../migrations.ts'
import type { Schema } from '../schema.ts'
import { blobOf, withoutBulk } from './bulk.ts'
import { FACT_SCHEMAS } from './fact-schemas.ts'
import { checked, decodeRecord } from './record.ts'

export const MESSAGE_FACTS = ['messageReceived'] as const satisfies Fact['type'][]
export const OUTPUT_FACTS = ['answerWritten', 'artifactPublished'] as const satisfies Fact['type'][]

export type FactRow = Pick<Schema['facts'], 'subject' | 'body'>

const envelope = z.object({
  type: z.enum(Object.keys(FACT_SCHEMAS) as Fact['type'][]),
  seq: z.int(),
  at: z.number(),
})

function checkFact(fact: unknown): Recorded {
  checked<unknown>(FACT_SCHEMAS[checked(envelope, fact).type], fact)
  return fact as Recorded
}

/** The fact's row, the fact as that row holds it, and its blob if it has bulk. Throws rather than store a fact that could not be read back. */
export function encodeFact(conversationKey: ConversationKey, fact: Recorded) {
  const subject = 'taskId' in fact ? fact.taskId : conversationKey
  const json = JSON.stringify(checkFact(fact))
  const stored = withoutBulk(fact, json)
  const blob = stored === fact ? undefined : blobOf(stored)
  const body = blob ? JSON.stringify(stored) : json
  const row: Schema['facts'] = { subject, seq: fact.seq, type: fact.type, format: FORMAT, body }
  return { row, stored, bulk: blob && { blob, bytes: Buffer.from(json) } }
}

/** Decodes a fact without its bulk, even a fact of format 1, which has the bulk inside. `F` is the type that the query selected. */
export function decodeFact<F extends Fact = Fact>(row: FactRow): Recorded<F> {
  return withoutBulk(decodeAsWritten(row), row.body) as Fact as Recorded<F>
}

export function decodeAsWritten<F extends Fact = Fact>({ subject, body }: FactRow): Recorded<F> {
  return decodeRecord<unknown>(subject, body, checkFact) as Recorded<F>
}

export function foldStoredTask(
  { id, conversation }: { id: TaskId; conversation: ConversationKey },
  facts: readonly Recorded<TaskFact>[],
): Task {
  if (facts[0]?.type !== 'taskAccepted') throw new UnreadableRecord(id, 'its first fact is missing')
  return foldTask(conversation, facts)
}
