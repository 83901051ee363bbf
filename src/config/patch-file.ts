/** Reads one of dsh's patch files just as dsh does. Errors never quote the file, which may hold a token. */
import { existsSync } from 'node:fs'
import { JSON_SCHEMA, load, Type, YAMLException } from 'js-yaml'
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type Node } from 'yaml'
import { isMapping } from '../common/json.ts'
import { ConfigError } from './errors.ts'
import { pastingMistake, readText } from './text.ts'

/** dsh's own YAML parser and schema. Another parser would read some numbers differently. */
const DIALECT = JSON_SCHEMA.extend(
  new Type('tag:yaml.org,2002:js', { kind: 'scalar', construct: (code: string) => ({ __jsExpr: code }) }),
)

type Path = readonly (string | number)[]

/** A row is an entry in the file's top-level list, or in one of its `insert` lists. */
export interface PatchRow {
  readonly file: string
  readonly fields: Readonly<Record<string, unknown>>
  readonly isInserted: boolean
  /** The `file:line` of a key in this row or, if the key is missing, of its nearest parent. */
  readonly placeOf: (...path: Path) => string
}

/** A file that does not exist has no rows. Throws a `ConfigError` for one that dsh would refuse or garble. */
export function readPatchFile(file: string): PatchRow[] {
  if (!existsSync(file)) return []
  const text = readText(file)
  const placeOf = (path: Path) => `${file}:${lineOf(text, path)}`
  const entries = parse(file, text)
  if (!Array.isArray(entries)) {
    throw new ConfigError([
      `${placeOf([])}: takes a list of rows, each beginning with "- id:", or [] for none`,
    ])
  }
  const rowAt = (path: Path, fields: unknown): PatchRow => {
    if (!isMapping(fields)) throw new ConfigError([`${placeOf(path)}: takes a row, such as "- id: a2a-node"`])
    return { file, fields, isInserted: path.length > 1, placeOf: (...key) => placeOf([...path, ...key]) }
  }
  return entries.flatMap((entry, index) => {
    const row = rowAt([index], entry)
    const { insert } = row.fields
    return [
      row,
      ...(Array.isArray(insert) ? insert : []).map((each, at) => rowAt([index, 'insert', at], each)),
    ]
  })
}

export function hasExpressions(config: unknown): boolean {
  return JSON.stringify(config ?? null).includes('{"__jsExpr":')
}

function parse(file: string, text: string): unknown {
  try {
    return load(text, { schema: DIALECT })
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error
    const emptyList = text.split('\n').findIndex((line) => /^\[\s*\]\s*(#.*)?\r?$/.test(line))
    if (emptyList >= 0) {
      throw new ConfigError([`${file}:${emptyList + 1}: the [] here says that there are no rows. Delete it`])
    }
    // Cut off the end of the reason. It names an unknown alias or tag, which may really be an unquoted token.
    const reason = error.reason.replace(/(?::| ["!]).*/, '')
    throw new ConfigError([
      pastingMistake(text, file) ?? `${file}:${(error.mark?.line ?? 0) + 1}: is not valid YAML (${reason})`,
    ])
  }
}

/** js-yaml keeps no positions, so line numbers come from a second parser. */
function lineOf(text: string, path: Path): number {
  const lineCounter = new LineCounter()
  let node: unknown = parseDocument(text, { lineCounter }).contents
  let found = isNode(node) ? node : undefined
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined
    node = isSeq(node) ? node.get(step, true) : pair?.value
    found = ((pair?.key ?? node) as Node | undefined) ?? found
  }
  return lineCounter.linePos(found?.range?.[0] ?? 0).line
}
