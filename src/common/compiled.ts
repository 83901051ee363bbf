import { z } from 'zod'

const cache = new WeakMap<z.ZodType, z.ZodType>()

/** The schema as generated code, for one that is on every task's path. Its errors are the same. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  if (!cache.has(schema)) cache.set(schema, z.compile(schema))
  return cache.get(schema) as Schema
}
