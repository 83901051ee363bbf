/** What dsh gives the plugin, checked against what the files mean. */
import { isDeepStrictEqual } from 'node:util'
import { describeError } from '../common/errors.ts'
import { configOf, parseSettings, type Config } from './config.ts'
import { ConfigError, problemsOf } from './errors.ts'
import { placing, readProfile, type Profile } from './profiles.ts'
import type { PatchRow } from './patch-file.ts'
import type { Row } from './schema.ts'

/** Settings that have passed every check. */
export interface Accepted {
  readonly row: Row
  readonly config: Config
}

/** dsh, as the source of the settings. */
export interface SettingsSource {
  readonly profile: Profile
  /** The last settings that the node took. They outlast a reload of the plugin. */
  accepted: Accepted | undefined
  /** The row's `config` as dsh has read it, with its `!!js` expressions. */
  given(): unknown
  evaluated(): unknown
  /** dsh no longer reloads the plugin when it has a new row, and calls this instead. */
  onGiven(listener: () => void): void
  /** Has dsh read its files again. Resolves to the id of a row that made it refuse them. */
  reread(): Promise<string | undefined>
  /** Unloads the plugin, and loads it again. */
  reload(): void
}

export interface Opening extends Accepted {
  /** Why these are not the settings on disk. */
  readonly problems: readonly string[]
  /** No one has asked for these settings: they are what is left of files that have a mistake. */
  readonly areUnintended: boolean
}

/** The settings to start with. Throws a `ConfigError` if there are none at all. */
export function openSettings(source: SettingsSource): Opening {
  try {
    source.accepted = accept(source, readProfile(source.profile))
    return { ...source.accepted, problems: [], areUnintended: false }
  } catch (error) {
    const problems = problemsOf(error)
    if (source.accepted) return { ...source.accepted, problems, areUnintended: false }
    try {
      return { ...accept(source), problems, areUnintended: true }
    } catch {
      // The first error says more: it has the lines, or the mistake that led to this one.
      console.error(describeError(error))
      throw error
    }
  }
}

/** The settings as they are saved. Throws a `ConfigError` unless dsh gives what the files mean, and that is right. */
export async function readSaved(source: SettingsSource): Promise<Accepted> {
  const refusedRow = await source.reread()
  const row = readProfile(source.profile)
  if (!row || isDeepStrictEqual(row.fields.config ?? {}, source.given() ?? {})) return accept(source, row)
  const cause = source.profile.overlays?.includes(row.file)
    ? 'it reads a --patch file only as it starts. Restart it'
    : `it refused ${refusedRow ? `the row ${refusedRow}` : 'the file'}. Correct that, and save again`
  throw new ConfigError([`${row.placeOf()}: dsh has not applied this row, because ${cause}`])
}

function accept(source: SettingsSource, place?: PatchRow): Accepted {
  return placing(place, () => {
    const row = parseSettings(source.evaluated())
    return { row, config: configOf(row) }
  })
}
