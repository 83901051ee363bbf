/** One of dsh's patch files, read as dsh reads it. No problem quotes the file, which may hold a token. */
import { existsSync } from 'node:fs'
import { JSON_SCHEMA, load, Type, YAMLException } from 'js-yaml'
import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, type Node } from 'yaml'
import { isMapping } from '../common/json.ts'
import { ConfigError } from './errors.ts'
import { pastingMistake, readText } from './text.ts'

/** dsh's own parser and dialect. Another parser would give some numbers another meaning. */
const DIALECT = JSON_SCHEMA.extend(
  new Type('tag:yaml.org,2002:js', { kind: 'scalar', construct: (code: string) => ({ __jsExpr: code }) }),
)

type Path = readonly (string | number)[]

/** An entry of the file's list, or of an `insert` in it. */
export interface PatchRow {
  readonly file: string
  readonly fields: Readonly<Record<string, unknown>>
  readonly isInserted: boolean
  /** `file:line` of a key in the row, or of the nearest thing that holds it. */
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
    // An unknown alias or tag is named at the end of the reason, and may be an unquoted token.
    const reason = error.reason.replace(/(?::| ["!]).*/, '')
    throw new ConfigError([
      pastingMistake(text, file) ?? `${file}:${(error.mark?.line ?? 0) + 1}: is not valid YAML (${reason})`,
    ])
  }
}

/** dsh's parser keeps no positions, so they come from one that does. */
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
