/** Schemas that the compiler checks against their types, so that what is stored and what is checked cannot drift apart. */
import { z } from 'zod'

/** A schema for every field, the optional ones too. */
type Fields<T> = { readonly [Key in keyof T]-?: z.ZodType<T[Key] | Absent<T, Key>> }
type Absent<T, Key extends keyof T> = undefined extends T[Key] ? undefined : never

/** Each schema must also accept every value of its field, or a new value would be unreadable. */
type Accepting<T, Given extends Fields<T>> = {
  readonly [Key in keyof Given]: Key extends keyof T
    ? [T[Key]] extends [z.output<Given[Key]>]
      ? unknown
      : 'this schema refuses values that the type allows'
    : 'the type has no such field'
}

/** `shapeOf<Usage>()({ … })` compiles only if the schemas say exactly what the type does. */
export function shapeOf<T>() {
  return <Given extends Fields<T>>(fields: Given & Accepting<T, Given>) =>
    z.object(fields as z.ZodRawShape) as unknown as z.ZodType<T> & z.core.$ZodTypeDiscriminable
}

export function listOf<T>(item: z.ZodType<T>): z.ZodType<readonly T[]> {
  return z.array(item)
}

/** A branded id, which is any string. */
export function idOf<Id extends string>(): z.ZodType<Id> {
  return z.string() as z.ZodType as z.ZodType<Id>
}
