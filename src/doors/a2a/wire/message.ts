/** Validates a caller's message, which the SDK's codecs do not, and converts it to the node's own type. */
import { Role, type Message as WireMessage, type Part as WirePart } from '@a2a-js/sdk'
import type { Message, Part } from '../../../../machines/vocabulary.ts'
import { fromWirePart } from '../../../common/a2a-wire.ts'
import { Fault, invalid } from '../fault.ts'

export const MAX_PARTS = 1000

export function fromWireMessage(message: WireMessage): Message {
  const { messageId, role, metadata, extensions, referenceTaskIds } = message
  if (!messageId) throw invalid('message.messageId is required')
  if (role !== Role.ROLE_USER) throw invalid('message.role must be ROLE_USER')
  if (message.parts.length === 0 || message.parts.length > MAX_PARTS) {
    throw invalid(`message.parts must have from 1 to ${MAX_PARTS} parts`)
  }
  const parts = message.parts.map(checkedPart)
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

function checkedPart(part: WirePart, index: number): Part {
  if (!part.content) throw invalid(`message.parts[${index}] must have one of text, raw, url and data`)
  return fromWirePart(part)
}

/** An empty list of modes allows any media type. */
export function checkMediaTypes({ parts }: Message, modes: readonly string[]): void {
  if (modes.length === 0) return
  const index = parts.findIndex((part) => {
    const type = mediaTypeOf(part)
    return !modes.some((mode) => ['*/*', type.replace(/\/.*/, '/*'), type].includes(mode.toLowerCase()))
  })
  if (index < 0) return
  throw new Fault('CONTENT_TYPE_NOT_SUPPORTED', `message.parts[${index}] must be one of: ${modes.join(', ')}`)
}

function mediaTypeOf(part: Part): string {
  if (part.mediaType) return part.mediaType.replace(/;.*/s, '').trim().toLowerCase()
  return 'text' in part ? 'text/plain' : 'data' in part ? 'application/json' : 'application/octet-stream'
}

export function checkHistoryLength(length: number | undefined): number | undefined {
  if (length === undefined || length >= 0) return length
  throw invalid('historyLength must not be negative')
}
