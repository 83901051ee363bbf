import type { Fact, Recorded } from '../../machines/facts.ts'
import type { ConversationKey } from '../../machines/ids.ts'
import { FORMAT } from './migrations.ts'
import type { Schema } from './schema.ts'

export const MESSAGE_FACTS = ['messageReceived'] as const satisfies Fact['type'][]
export const OUTPUT_FACTS = ['answerWritten', 'artifactPublished'] as const satisfies Fact['type'][]

export function encodeFact(conversationKey: ConversationKey, fact: Recorded): Schema['facts'] {
  const subject = 'taskId' in fact ? fact.taskId : conversationKey
  return { subject, seq: fact.seq, type: fact.type, format: FORMAT, body: JSON.stringify(fact) }
}

export function decodeFact<F extends Fact = Fact>({ body }: { body: string }): Recorded<F> {
  return JSON.parse(body) as Recorded<F>
}
