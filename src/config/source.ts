/** Reads the settings that dsh gives the plugin, and checks them against the files on disk. */
import { isDeepStrictEqual } from 'node:util'
import { describeError } from '../common/errors.ts'
import { configOf, parseSettings, type Config } from './config.ts'
import { ConfigError, problemsOf } from './errors.ts'
import { withLineNumbers, readProfile, type Profile } from './profiles.ts'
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
  /** The last settings that the node accepted. They survive a reload of the plugin. */
  accepted: Accepted | undefined
  /** The row's `config` as dsh has read it, with its `!!js` expressions. */
  given(): unknown
  /** The same `config`, with its expressions evaluated. */
  evaluated(): unknown
  /** Has dsh call `listener` when the row changes, instead of reloading the plugin. */
  onGiven(listener: () => void): void
  /** Makes dsh read its files again. If it refuses them, resolves to the id of the row at fault. */
  reread(): Promise<string | undefined>
  /** Unloads the plugin, and loads it again. */
  reload(): void
}

/** The settings that the node starts with. */
export interface Opening extends Accepted {
  /** Why the settings on disk could not be used. Empty if they are in use. */
  readonly problems: readonly string[]
  /**
   * The files have a mistake, and these settings are whatever dsh made of them. The node must take no work with
   * them.
   */
  readonly areFallback: boolean
}

/** The settings to start with. Throws a `ConfigError` if there are none at all. */
export function openSettings(source: SettingsSource): Opening {
  try {
    source.accepted = accept(source, readProfile(source.profile))
    return { ...source.accepted, problems: [], areFallback: false }
  } catch (error) {
    const problems = problemsOf(error)
    if (source.accepted) return { ...source.accepted, problems, areFallback: false }
    try {
      return { ...accept(source), problems, areFallback: true }
    } catch {
      // Report the first error, which has the line numbers or the mistake that caused the second.
      console.error(describeError(error))
      throw error
    }
  }
}

/**
 * Reads the saved settings. Throws a `ConfigError` if they are invalid, or if dsh has not applied what the
 * files say.
 */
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
  return withLineNumbers(place, () => {
    const row = parseSettings(source.evaluated())
    return { row, config: configOf(row) }
  })
}
