/** Which settings a save changes, and which of those can be applied without reopening the node. */
import { z } from 'zod'
import { leavesOf, settingOf } from './leaves.ts'
import { rowSchema, type Row } from './schema.ts'

type Node = z.core.JSONSchema.JSONSchema

export function changedSettings(before: Row, after: Row): string[] {
  const [old, next] = [new Map(leavesOf(before)), new Map(leavesOf(after))]
  const keys = [...next.keys(), ...old.keys()].filter((key) => old.get(key) !== next.get(key))
  return [...new Set(keys.map(settingOf))]
}

let described: Node | undefined

/** Whether the schema marks the setting, or a section or list that contains it, as `live`. */
export function isLive(setting: string): boolean {
  let forms = formsOf((described ??= z.toJSONSchema(rowSchema)))
  for (const name of setting.replaceAll('[]', '').split('.')) {
    forms = forms.flatMap((form) => formsOf(form.properties?.[name] as Node | undefined))
    if (forms.some((form) => form.live === true)) return true
  }
  return false
}

/** A schema node, followed by the schemas of its union members and array items. */
function formsOf(node: Node | undefined): Node[] {
  if (!node) return []
  return [node, ...[...(node.anyOf ?? []), node.items as Node | undefined].flatMap(formsOf)]
}
