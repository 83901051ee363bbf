/** The plugin's row as dsh's patch files give it, for the command line, which runs without dsh. */
import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseDocument } from 'yaml'
import { isMapping } from '../common/json.ts'

const ROW_ID = 'a2a-node'

export interface StoredRow {
  readonly file: string
  readonly config?: unknown
  /** Why the file cannot be read. */
  readonly problem?: string
  /** It holds `!!js` expressions, which only dsh evaluates. They are left out of `config`. */
  readonly isPartial?: boolean
}

/** The home's own patch, which overrides those of the profiles, comes first. */
export function storedRows(dshHome: string): StoredRow[] {
  return ['cordis.patch.yml', 'profiles/*/cordis.patch.yml']
    .flatMap((pattern) => globSync(pattern, { cwd: dshHome }).toSorted())
    .flatMap((file) => rowIn(join(dshHome, file)) ?? [])
}

function rowIn(file: string): StoredRow | undefined {
  const expression = Symbol('expression')
  const document = parseDocument(readFileSync(file, 'utf8'), {
    customTags: [{ tag: 'tag:yaml.org,2002:js', resolve: () => expression }],
  })
  // Its message quotes the line, which may hold a token.
  const [error] = document.errors
  if (error) return { file, problem: `line ${error.linePos?.[0].line} is not valid YAML (${error.code})` }

  const row = [document.toJS() as unknown]
    .flat()
    .flatMap((entry) => (isMapping(entry) && entry.insert ? entry.insert : entry))
    .filter(isMapping)
    .findLast(({ id, config }) => id === ROW_ID && config !== undefined)
  if (!row) return undefined
  let isPartial = false
  const json = JSON.stringify(row, (_key, value: unknown) => {
    isPartial ||= value === expression
    return value
  })
  return { file, config: (JSON.parse(json) as typeof row).config, isPartial }
}
