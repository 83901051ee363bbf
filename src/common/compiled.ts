import { z } from 'zod'

const cache = new WeakMap<z.ZodType, z.ZodType>()

/** Compiles a schema into faster code, once, for use on hot paths. It reports the same errors. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  if (!cache.has(schema)) cache.set(schema, z.compile(schema))
  return cache.get(schema) as Schema
}
