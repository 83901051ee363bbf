/** Recognises a home in which a newer dsh keeps its data. The tested dsh can neither read that nor safely write beside it. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { readManifest } from '../common/package.ts'
import { findSessionLogs, newerFormatOf } from '../harness/compat/stored-files.ts'

/** The first version whose stored data the tested dsh cannot read. */
const FIRST_NEWER = '0.1.2'

/** Describes the evidence that a newer dsh uses this home, if there is any. */
export async function signOfNewerDsh(home: string): Promise<string | undefined> {
  const version = lastVersionIn(home)
  if (version && isNewer(version)) return `dsh ${version} has run there`
  for (const path of (await findSessionLogs(home)).values()) {
    // Opening every log would slow each start. If the tested dsh ran here last, their contents were checked then.
    const format = await newerFormatOf(path, { byNameAlone: version !== undefined })
    if (format) return `${path} is a session of format ${format}`
  }
  return undefined
}

/** Each time it starts, dsh links its own packages into its home. */
export function lastVersionIn(home: string): string | undefined {
  const linked = ['dsh', 'dsh-base', 'dsh-session']
    .map((name) => join(home, 'profiles/node_modules/@deepseek-ai', name))
    .find((directory) => existsSync(join(directory, 'package.json')))
  return linked && readManifest(linked).version
}

function isNewer(version: string): boolean {
  return version.replace(/-.*/, '').localeCompare(FIRST_NEWER, 'en', { numeric: true }) >= 0
}
