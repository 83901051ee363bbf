import { isMapping } from '../common/json.ts'

/** Flattens nested settings into pairs of key and value, with keys such as `auth.clients[0].id`. */
export function* leavesOf(value: unknown, key = ''): Generator<[key: string, value: unknown]> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* leavesOf(item, `${key}[${index}]`)
  } else if (isMapping(value) && !('__jsExpr' in value)) {
    for (const [name, field] of Object.entries(value)) yield* leavesOf(field, key ? `${key}.${name}` : name)
  } else if (value !== null && value !== undefined) yield [key, value]
}

/** The key as the manual has it, such as `auth.clients[].id`. */
export function settingOf(key: string): string {
  return key.replaceAll(/\[\d+\]/g, '[]').replace(/\[\]$/, '')
}
