/** A request has its own `metadata` as well as its message's, and some clients can set only the request's. */
import type { Message, SendMessageRequest } from '@a2a-js/sdk'
import { canonicalJson } from '../../../common/json.ts'
import { invalid } from '../fault.ts'

/** The keys that the node acts on. It stores no other key of a request's metadata. */
const KEYS = ['repository', 'workspace', 'outputSchema', 'inputRequestId']

/** The request's message, with those keys copied into its metadata. */
export function messageOf({ message, metadata }: SendMessageRequest): Message {
  if (!message) throw invalid('message is required')
  const given = KEYS.map((key) => [key, metadata?.[key] ?? null] as const).filter(
    ([, value]) => value !== null,
  )
  if (given.length === 0) return message
  for (const [key, value] of given) {
    if (canonicalJson(message.metadata?.[key] ?? value) !== canonicalJson(value))
      throw invalid(`metadata.${key} and message.metadata.${key} differ. Give only one of them`)
  }
  return { ...message, metadata: { ...message.metadata, ...Object.fromEntries(given) } }
}
