import type { Part as WirePart } from '@a2a-js/sdk'
import type { Part } from '../../../machines/vocabulary.ts'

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
