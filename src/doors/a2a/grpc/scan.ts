/**
 * Counts the values in a protobuf message without decoding it, since two bytes on the wire can become a heap
 * object.
 */
import type { DescMessage } from '@bufbuild/protobuf'
import { BinaryReader, WireType } from '@bufbuild/protobuf/wire'
import type { Count } from '../gate/request-memory.ts'
import { MAX_NESTING, nestedTooDeeply } from '../limits.ts'

/** Each level of a JSON object takes three in protobuf: the struct, its entry and the value. */
const MAX_DEPTH = MAX_NESTING * 3
const ENTRY_VALUE = 2
const CONTAINERS = new Set(['google.protobuf.Struct', 'google.protobuf.ListValue'])

/** Gives the layout of the message nested in a field, if it has one. A map field holds entries, each with a value. */
type Layout = (fieldNumber: number) => { readonly layout: Layout; readonly isContainer: boolean } | undefined

/** Throws if the bytes are malformed, since the decoder might then find more in them than was counted. */
export function scanMessage(bytes: Uint8Array, type: DescMessage, count: Count): void {
  const reader = new BinaryReader(bytes)

  function scan(layout: Layout, end: number, depth: number): void {
    if (depth > MAX_DEPTH) throw nestedTooDeeply()
    while (reader.pos < end) {
      const [fieldNumber, wireType] = reader.tag()
      if (wireType === WireType.StartGroup || wireType === WireType.EndGroup)
        throw new Error('it has a group')
      const nested = wireType === WireType.LengthDelimited ? layout(fieldNumber) : undefined
      count(nested?.isContainer ? 'container' : 'value')
      if (nested) scan(nested.layout, reader.uint32() + reader.pos, depth + 1)
      else reader.skip(wireType)
    }
    if (reader.pos > end) throw new Error('a field is longer than its message')
  }

  scan(layoutOf(type), bytes.length, 1)
}

const layouts = new Map<DescMessage, Layout>()

function layoutOf(type: DescMessage): Layout {
  const known = layouts.get(type)
  if (known) return known
  const fields = new Map<number, ReturnType<Layout>>()
  const layout: Layout = (fieldNumber) => fields.get(fieldNumber)
  // Cache the layout before filling it in, because message types can be recursive.
  layouts.set(type, layout)
  for (const { number, message, fieldKind } of type.fields) {
    if (!message) continue
    const isContainer = CONTAINERS.has(message.typeName) || !message.typeName.startsWith('google.')
    const nested = { layout: layoutOf(message), isContainer }
    const entry: Layout = (fieldNumber) => (fieldNumber === ENTRY_VALUE ? nested : undefined)
    fields.set(number, fieldKind === 'map' ? { layout: entry, isContainer: false } : nested)
  }
  return layout
}
