/** What reflection says of each message is what the SDK's codecs read and write. */
import { fromJson, toBinary, toJson, fromBinary, type DescField, type DescMessage } from '@bufbuild/protobuf'
import { expect, test } from 'vitest'
import { SERVICES } from '../../src/doors/a2a/grpc/services.ts'

/** No oneof has more members. */
const VARIANTS = [0, 1, 2, 3, 4]

const WELL_KNOWN = { Struct: { a: 1 }, Value: 'value', Timestamp: '2026-01-31T12:00:00Z', Empty: {} }

/** Every field set, each string to its own name, and of each oneof the member that `variant` picks. */
function sample(type: DescMessage, variant: number): any {
  if (type.typeName.startsWith('google.')) return WELL_KNOWN[type.name]
  const fields = type.members.map((it) => (it.kind === 'oneof' ? it.fields[variant % it.fields.length]! : it))
  return Object.fromEntries(
    fields.map((field) => {
      const value = valueOf(field, field.oneof ? variant + 1 : variant)
      return [
        field.jsonName,
        field.fieldKind === 'list' ? [value] : field.fieldKind === 'map' ? { key: value } : value,
      ]
    }),
  )
}

function valueOf({ message, enum: values, scalar, localName }: DescField, variant: number) {
  if (message) return sample(message, variant)
  if (values) return values.values.at(-1)!.name
  return { 5: 7, 8: true, 9: localName, 12: 'AP8=' }[scalar as number]
}

/** The strings in a decoded message that are not under the name of their field. */
function misplaced(value: any, name?: string): string[] {
  if (typeof value === 'string') return value === name || name === 'data' ? [] : [value]
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return []
  if (Array.isArray(value)) return value.flatMap((item) => misplaced(item, name))
  if ('$case' in value) return misplaced(value.value, value.$case)
  return Object.entries(value).flatMap(([key, item]) => misplaced(item, key === 'key' ? name : key))
}

const MESSAGES = SERVICES.flatMap(({ version, descriptor, definition }) =>
  descriptor.methods.flatMap(({ localName, input, output }) => {
    const codec = definition[localName]
    return [
      [version, input.name, input, codec.requestDeserialize, codec.requestSerialize],
      [version, output.name, output, codec.responseDeserialize, codec.responseSerialize],
    ]
  }),
)

test.each(MESSAGES)('in v%s, %s', (_version, _name, type, decode, encode) => {
  for (const variant of VARIANTS) {
    const json = sample(type, variant)
    const decoded = decode(Buffer.from(toBinary(type, fromJson(type, json))))
    expect(
      misplaced(decoded).filter((text) => Date.parse(text) !== Date.parse(WELL_KNOWN.Timestamp)),
    ).toEqual([])
    expect(toJson(type, fromBinary(type, encode(decoded)))).toEqual(json)
  }
})
