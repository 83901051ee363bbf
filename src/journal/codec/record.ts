/** The checks that every stored record passes, on its way in and on its way out. */
import { z } from 'zod'
import { compiled } from '../../common/compiled.ts'
import { UnreadableRecord } from '../errors.ts'

/** Returns the value itself, never the schema's copy, so that checking cannot drop a field. */
export function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  if (z.validate(compiled(schema), value)) return value as T
  const issue = schema.safeParse(value).error?.issues[0]
  throw new TypeError(`${issue?.path.join('.') || 'the record'}: ${issue?.message}`)
}

/** `check` throws if the parsed value is not what it should be. */
export function decodeRecord<T>(subject: string, text: string, check: (value: unknown) => T): T {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch {
    // The parser's own message quotes the record, which may be a caller's text.
    throw new UnreadableRecord(subject, 'it is not JSON')
  }
  try {
    return check(value)
  } catch (error) {
    throw new UnreadableRecord(subject, (error as Error).message)
  }
}
