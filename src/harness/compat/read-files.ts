/** Reads a stopped dsh's session files, with the code of the very dsh that wrote them. */
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { SessionEvent, SessionHeader, SessionId } from '@deepseek-ai/dsh-session'
import { findSessionLogs } from './stored-files.ts'
import { pluginOf } from './gate.ts'
import { readStored } from './storage.ts'

export interface SessionFile {
  readonly id: string
  readonly header: SessionHeader
  readonly events: readonly SessionEvent[]
}

/** Yields each stored session. It changes no file, and rejects at one that is damaged. */
export async function* readSessionFiles(dshHome: string): AsyncGenerator<SessionFile> {
  const logs = await findSessionLogs(dshHome)
  const [first] = logs.values()
  if (first === undefined) return
  // dsh links its own packages here each time that it starts.
  const { resolve } = createRequire(join(dshHome, 'profiles/'))
  const load = <Module>(name: string) => import(pathToFileURL(resolve(name)).href) as Promise<Module>
  const cordis = await load<typeof import('@deepseek-ai/cordis')>('@deepseek-ai/cordis')
  const sessions = await load<typeof import('@deepseek-ai/dsh-session')>('@deepseek-ai/dsh-session')
  const files = await load<typeof import('@deepseek-ai/dsh-session-persistence-jsonl')>(
    '@deepseek-ai/dsh-session-persistence-jsonl',
  )

  const ctx = new cordis.Context()
  const compression = first.endsWith('.zstd') ? 'zstd' : 'none'
  await ctx.plugin(sessions.default)
  await ctx.plugin(pluginOf(files), { root: join(dshHome, 'sessions'), compression })
  for (const [id, path] of logs) {
    const { meta, events } = await readStored(ctx.sessionPersistence, id as SessionId).catch(
      (cause: unknown) => {
        throw new Error(`the session in ${path} cannot be read. Restore or remove it`, { cause })
      },
    )
    yield { id, header: meta, events }
  }
}
