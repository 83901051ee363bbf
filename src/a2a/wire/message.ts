/** A caller's message, checked and put into the core's terms. The SDK's codecs check nothing. */
import { Part as WirePart, Role, type Message as WireMessage } from '@a2a-js/sdk'
import type { Message, Part } from '../../../machines/vocabulary.ts'
import { invalid } from '../fault.ts'

export const MAX_PARTS = 1000

export function fromWireMessage(message: WireMessage): Message {
  const { messageId, role, metadata, extensions, referenceTaskIds } = message
  if (!messageId) throw invalid('message.messageId is required')
  if (role !== Role.ROLE_USER) throw invalid('message.role must be ROLE_USER')
  if (message.parts.length === 0 || message.parts.length > MAX_PARTS) {
    throw invalid(`message.parts must have from 1 to ${MAX_PARTS} parts`)
  }
  const parts = message.parts.map(fromWirePart)
  if (parts.every((part) => 'text' in part && part.text.trim() === '')) {
    throw invalid('message.parts holds nothing but empty text')
  }
  return {
    messageId,
    parts,
    ...(metadata && { metadata }),
    ...(extensions.length > 0 && { extensions }),
    ...(referenceTaskIds.length > 0 && { referenceTaskIds }),
  }
}

function fromWirePart(part: WirePart, index: number): Part {
  if (!part.content) throw invalid(`message.parts[${index}] must have one of text, raw, url and data`)
  return WirePart.toJSON(part) as Part
}

export function checkHistoryLength(length: number | undefined): number | undefined {
  if (length === undefined || length >= 0) return length
  throw invalid('historyLength must not be negative')
}
