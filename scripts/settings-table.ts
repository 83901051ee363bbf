/** The reference part of docs/configuration.md, from the schema. `npm run docs` writes it; a test checks it. */
import { readFileSync, writeFileSync } from 'node:fs'
import { z } from 'zod'
import { isLive } from '../src/config/changes.ts'
import { VARIABLES } from '../src/config/overrides.ts'
import { rowSchema } from '../src/config/schema.ts'

type Node = z.core.JSONSchema.JSONSchema

export const PAGE = new URL('../docs/configuration.md', import.meta.url)
const GENERATED = /(?<=<!-- settings: written by `npm run docs` -->\n)[^]*(?=<!-- end of settings -->)/

export function withSettings(page: string): string {
  const sections = fieldsOf(z.toJSONSchema(rowSchema)).map(([name, node]) =>
    [
      `### \`${name}\``,
      '',
      '<!-- prettier-ignore -->',
      '| Key | Takes | Default | Variable | Reopens | Meaning |',
      '| --- | --- | --- | --- | --- | --- |',
      ...rows(name, node),
    ].join('\n'),
  )
  return page.replace(GENERATED, () => `\n${sections.join('\n\n')}\n\n`)
}

function rows(key: string, node: Node): string[] {
  const value = unwrap(node)
  const inner = value.type === 'array' ? unwrap(value.items as Node) : value
  const prefix = value.type === 'array' ? `${key}[]` : key
  const children = fieldsOf(inner).flatMap(([name, child]) => rows(`${prefix}.${name}`, child))
  if (!node.description) {
    if (children.length === 0) throw new Error(`The setting ${key} has no description.`)
    return children
  }
  const variable = VARIABLES.find((entry) => `${entry.section}.${entry.key}` === key)?.name
  const reopens = children.length === 0 && !isLive(key) ? 'yes' : ''
  const cells = [
    code(key),
    takes(value),
    fallback(node),
    variable ? code(variable) : '',
    reopens,
    node.description,
  ]
  return [`| ${cells.join(' | ')} |`, ...children]
}

function takes(node: Node): string {
  if (node.enum) return node.enum.map((choice) => code(String(choice))).join(', ')
  if (node.type === 'array') return `list (${takes(unwrap(node.items as Node))})`
  if (node.type === 'integer') {
    return node.maximum === Number.MAX_SAFE_INTEGER
      ? `${node.minimum} or more`
      : `${node.minimum} to ${node.maximum}`
  }
  if (node.type === 'boolean') return '`true`, `false`'
  if (node.type === 'object') return 'mapping'
  if (node.type === 'number') return 'number'
  return node.format === 'uri' ? 'URL' : (node.format ?? 'text')
}

function fallback(node: Node): string {
  if (node.default === undefined) return node.type === 'array' ? '' : 'required'
  if (node.default === null) return ''
  return code(typeof node.default === 'string' ? node.default : JSON.stringify(node.default))
}

/** A setting that may be null is a choice between its value and null. */
const unwrap = (node: Node) => node.anyOf?.[0] ?? node
const fieldsOf = (node: Node) => Object.entries(node.properties ?? {}) as [string, Node][]
const code = (text: string) => `\`${text}\``

if (import.meta.main) writeFileSync(PAGE, withSettings(readFileSync(PAGE, 'utf8')))
