/** Finds this plugin's settings in a profile's patch files, and reports settings that dsh would silently ignore. */
import { existsSync, globSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { isMapping } from '../common/json.ts'
import { manifest } from '../common/package.ts'
import { ConfigError, problemsOf } from './errors.ts'
import { leavesOf, settingOf } from './leaves.ts'
import { readPatchFile, type PatchRow } from './patch-file.ts'
import { rowSchema } from './schema.ts'

export const PATCH_FILE = 'cordis.patch.yml'
const ROW_ID = 'a2a-node'
const SESSIONS_ROW_ID = 'a2a-node-sessions'
/** dsh ignores any other key of a row. `face` does nothing either, but dsh-node-agent's rows have it. */
const ROW_KEYS = new Set(['id', 'name', 'config', 'disabled', 'inject', 'isolate', 'intercept', 'face'])

export interface Profile {
  readonly directory: string
  readonly dshHome: string
  /** The files given with `--patch`, which dsh reads once, as it starts. */
  readonly overlays?: readonly string[]
  /** The id and name of the plugin's row in a running dsh. */
  readonly own?: { readonly id: string; readonly name: string }
  /** Whether a running dsh has a row with this id. */
  readonly hasRow?: (id: string) => boolean
}

/** In dsh's order: a later file overrides an earlier one. */
export function patchFilesOf({ directory, dshHome, overlays = [] }: Profile): string[] {
  return [join(directory, PATCH_FILE), join(dshHome, PATCH_FILE), ...overlays]
}

/** The row whose `config` dsh gives the plugin, if any. Throws a `ConfigError` if dsh would drop some settings. */
export function readProfile(profile: Profile): PatchRow | undefined {
  const { id, name } = profile.own ?? { id: ROW_ID, name: manifest.name }
  const rows = patchFilesOf(profile).flatMap(readPatchFile)
  const ours = rows.filter(({ fields }) => fields.id === id)
  const configured = ours.filter(({ fields }) => 'config' in fields)
  const inserted = new Set(rows.flatMap(({ isInserted, fields }) => (isInserted ? [fields.id] : [])))
  const problems = [
    ...ours.flatMap((row) => [...mistakesIn(row, name, profile)]),
    ...rows
      .filter((row) => !ours.includes(row) && !row.isInserted && !row.fields.insert)
      .filter((row) => !inserted.has(row.fields.id) && isMeantForUs(row, profile))
      .map(
        (row) => `${row.placeOf()}: this row does not reach ${manifest.name}. Begin it with "- id: ${id}"`,
      ),
    ...configured.slice(0, -1).flatMap((row) => lostFrom(row, configured.at(-1)!)),
  ]
  if (problems.length > 0) throw new ConfigError(problems)
  return configured.at(-1)
}

/**
 * Runs `load`. If that throws a `ConfigError`, adds the file and line to each problem that names a key of the
 * row.
 */
export function withLineNumbers<Result>(row: PatchRow | undefined, load: () => Result): Result {
  try {
    return load()
  } catch (error) {
    const placed = problemsOf(error).map((problem) => {
      const key = /^[a-z][^\s:/]*(?=: )/.exec(problem)?.[0]
      const path = key?.match(/[^.[\]]+/g)?.map((step) => (/^\d+$/.test(step) ? Number(step) : step))
      return row && path ? `${row.placeOf('config', ...path)}: ${problem}` : problem
    })
    throw new ConfigError(placed)
  }
}

/** The profiles of a home that load the plugin or have settings for it. */
export function profilesIn(dshHome: string): Profile[] {
  return globSync(`profiles/*/${PATCH_FILE}`, { cwd: dshHome })
    .toSorted()
    .map((file) => join(dshHome, file))
    .filter((file) => bundlesUs(dirname(file)) || readFileSync(file).includes(ROW_ID))
    .map((file) => ({ directory: dirname(file), dshHome }))
}

/** Every `config` that a readable file gives the plugin. The home's, which overrides the others, comes first. */
export function storedConfigs(dshHome: string): unknown[] {
  return [dshHome, ...profilesIn(dshHome).map(({ directory }) => directory)].flatMap((directory) => {
    try {
      const rows = readPatchFile(join(directory, PATCH_FILE))
      return rows.findLast(({ fields }) => fields.id === ROW_ID && 'config' in fields)?.fields.config ?? []
    } catch (error) {
      // A mistake in one file must not block a repair. `doctor` reports it.
      if (error instanceof ConfigError) return []
      throw error
    }
  })
}

function* mistakesIn({ fields, isInserted, placeOf }: PatchRow, name: string, { directory }: Profile) {
  for (const key of Object.keys(fields).filter((each) => !ROW_KEYS.has(each))) {
    yield `${placeOf(key)}: dsh ignores ${key} here. Settings go under "config:", indented further than it`
  }
  if (isInserted && bundlesUs(directory)) {
    yield `${placeOf()}: the profile has this row already, and dsh refuses a second. Take it out of "insert:"`
  } else if (fields.name && fields.name !== name) {
    yield `${placeOf('name')}: dsh skips this row, because its name is not ${name}. Delete the name`
  }
}

function isMeantForUs({ file, fields }: PatchRow, { directory, hasRow }: Profile): boolean {
  const { id, name, config } = fields
  if (id === SESSIONS_ROW_ID || (typeof id === 'string' && hasRow?.(id))) return false
  if ([id, name, ...Object.keys(fields)].some((word) => /a2a[^a-z]?node/i.test(String(word)))) return true
  // The home's file and `--patch` files serve other profiles too, whose plugins may have settings like ours.
  const mayBeOurs = id === undefined || dirname(file) === directory
  return mayBeOurs && (looksLikeSettings(config) || looksLikeSettings(fields))
}

function looksLikeSettings(value: unknown): boolean {
  if (!isMapping(value) || leavesOf(value).next().done) return false
  const issues = rowSchema.safeParse(value).error?.issues ?? []
  return issues.every(({ code, path }) => code !== 'unrecognized_keys' && path.length > 1)
}

/** dsh does not merge two rows: the later `config` replaces the earlier. */
function lostFrom(earlier: PatchRow, last: PatchRow): string[] {
  const settingsIn = ({ fields }: PatchRow) => new Set(leavesOf(fields.config).map(([key]) => settingOf(key)))
  const lost = [...settingsIn(earlier).difference(settingsIn(last))]
  if (lost.length === 0) return []
  return [
    `${earlier.placeOf()}: the row at ${last.placeOf()} replaces this one whole, ` +
      `and drops ${lost.join(', ')}. Make them one row`,
  ]
}

function bundlesUs(directory: string): boolean {
  const file = join(directory, 'package.json')
  if (!existsSync(file)) return false
  const { dsh } = JSON.parse(readFileSync(file, 'utf8')) as { dsh?: { profile?: { bundles?: string[] } } }
  return dsh?.profile?.bundles?.includes(manifest.name) ?? false
}
