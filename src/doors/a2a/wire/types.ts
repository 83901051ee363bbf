/** The JSON types that the parameters of both versions are made of. */
import { z } from 'zod'
import { isMapping } from '../../../common/json.ts'
import { MAX_PARTS } from './message.ts'

type Fields = Record<string, unknown>

/**
 * An object with these fields, all optional. As ProtoJSON allows, a field may be `null` or have its snake_case
 * name. The result has only camelCase names, no nulls and no unknown fields.
 */
export function fields(shape: Record<string, z.ZodType>) {
  const spellings = Object.keys(shape).map(
    (name) => [name, name.replaceAll(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)] as const,
  )
  const optional = Object.entries(shape).map(([name, type]) => [name, type.optional()])
  const respell = (given: unknown) => {
    if (!isMapping(given)) return given
    const known: Fields = {}
    for (const [camel, snake] of spellings) {
      // A client that writes both spellings may leave one of them empty.
      const value = (given[camel] === '' ? given[snake] : undefined) ?? given[camel] ?? given[snake]
      if (value !== undefined && value !== null) known[camel] = value
    }
    return known
  }
  return z.preprocess(respell, z.object(Object.fromEntries(optional) as z.ZodRawShape, 'must be an object'))
}

/** The length is checked first, so that an oversized list is refused without reading it. */
export function list(item: z.ZodType) {
  const isShort = (value: unknown) => Array.isArray(value) && value.length <= MAX_PARTS
  return z.custom<unknown[]>(isShort, `must be a list of at most ${MAX_PARTS} items`).pipe(z.array(item))
}

export const text = z.string('must be a string')
export const struct = z.custom(isMapping, 'must be an object')
// Only a few keys are ever read from a request's metadata, so a value that is not an object just counts as empty.
export const requestMetadata = z.unknown()
// Accepts either base64 alphabet, with or without padding and line breaks. Node would silently skip other
// characters.
export const base64 = text.regex(/^[\w+/\r\n-]*(=[\r\n=]*)?$/, 'must be base64')
// Query strings give these as text.
const WHOLE_NUMBER = /^-?\d{1,9}$/
export const integer = z.union(
  [z.int32(), text.regex(WHOLE_NUMBER, 'must be a whole number').transform(Number)],
  'must be a whole number',
)
export const flag = z.union([z.boolean(), z.stringbool()], 'must be true or false')
// A name is tried first, as it is the usual case and a failed branch is slow. A query string gives a number as
// text.
const name = text.transform((value) => (WHOLE_NUMBER.test(value) ? Number(value) : value))
export const enumValue = z.union([name, z.int32()], 'must be a name or a number')

export const MESSAGE_FIELDS = {
  messageId: text,
  contextId: text,
  taskId: text,
  role: enumValue,
  metadata: struct,
  extensions: list(text),
  referenceTaskIds: list(text),
}
export const WEBHOOK_FIELDS = { id: text, url: text, token: text }

/** Those of `names` that the checked value has. */
export function present(value: Fields, ...names: string[]): string[] {
  return names.filter((key) => value[key] !== undefined)
}
