/** Takes over the conversations of `@ai_mind/dsh-a2a` 1.4, which kept each binding in a file. */
import { existsSync } from 'node:fs'
import { readdir, readFile, stat } from 'node:fs/promises'
import { isAbsolute, join } from 'node:path'
import { z } from 'zod'
import { ConversationKey, SessionId } from '../../machines/ids.ts'
import { isUnknown, UNKNOWN_BINDING, type Binding } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { Core } from './core.ts'

export const DEFAULT_BINDINGS_DIRECTORY = '.a2a-contexts'

const FILE_NAME = /^([\da-f]{64})\.json$/i
const MAX_FILE_BYTES = 65_536
/** The imports of one batch share a commit. */
const BATCH_SIZE = 100

const text = z.string().regex(/^[^\0]+$/, 'must be text, and not empty')
const bindingFile = z.object({
  version: z.literal(1),
  key: z.string(),
  sessionId: text.transform(SessionId),
  cwd: text.refine(isAbsolute, 'must be an absolute path on this system'),
  presetId: text.nullable(),
})

export interface ImportSummary {
  imported: number
  /** How many conversations were already bound to the session that their file names. */
  unchanged: number
  /** The files whose conversations are bound to another session, and stay so. */
  readonly kept: string[]
  readonly damaged: { readonly file: string; readonly problem: string }[]
  /** The JSON files that are not named after a key. */
  readonly ignored: string[]
}

export async function importBindings(core: Core, directory: string): Promise<ImportSummary> {
  const names = (await readdir(directory)).toSorted()
  const ignored = names.filter((name) => /\.json$/i.test(name) && !FILE_NAME.test(name))
  const summary: ImportSummary = { imported: 0, unchanged: 0, kept: [], damaged: [], ignored }
  const files = names.flatMap((name) => {
    const key = FILE_NAME.exec(name)?.[1]?.toLowerCase()
    return key ? [{ key: ConversationKey(key), file: join(directory, name) }] : []
  })

  async function importFile(
    { key, file }: (typeof files)[number],
    bound: Binding | undefined,
  ): Promise<void> {
    const binding = await readBinding(file, key).catch((error: unknown) => {
      summary.damaged.push({ file, problem: describeError(error) })
      // The conversation is bound all the same, so that its tasks fail instead of running with no history.
      return UNKNOWN_BINDING
    })
    const isNew = (!bound || isUnknown(bound)) && (await core.importBinding(key, binding))
    if (isUnknown(binding)) return
    if (isNew) summary.imported++
    else if (bound?.sessionId === binding.sessionId) summary.unchanged++
    else summary.kept.push(file)
  }

  for (let start = 0; start < files.length; start += BATCH_SIZE) {
    const batch = files.slice(start, start + BATCH_SIZE)
    const known = await core.journal.overview.summaries(batch.map(({ key }) => key))
    const bindings = new Map(known.map(({ key, binding }) => [key, binding]))
    await Promise.all(batch.map((entry) => importFile(entry, bindings.get(entry.key))))
  }
  return summary
}

/** Imports from those directories that exist, before the node takes work. It rejects if one of them cannot be read. */
export async function importWherePresent(
  core: Core,
  directories: readonly string[],
  log: Log,
): Promise<void> {
  for (const directory of new Set(directories)) {
    if (!existsSync(directory)) continue
    const { imported, damaged } = await importBindings(core, directory)
    if (imported > 0) log.info('imported bindings', { directory, imported })
    for (const fields of damaged) log.warn('a binding file is damaged', fields)
  }
}

async function readBinding(file: string, key: string): Promise<Binding> {
  const found = await stat(file)
  if (!found.isFile() || found.size > MAX_FILE_BYTES) throw new Error('it is not a file of at most 64 kB')
  const { data, error } = bindingFile.safeParse(
    JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file))),
  )
  if (error)
    throw new Error(error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; '))
  if (data.key.toLowerCase() !== key) throw new Error("its key differs from the file's name")
  return { sessionId: data.sessionId, cwd: data.cwd, presetId: data.presetId }
}
