/** Makes dsh's session files answer lists from the index. dsh has no hook for that, so this shadows private methods. */
import { readdirSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import type { SessionEvent, SessionHeader } from '@deepseek-ai/dsh-session'
import type { SessionPersistence } from '@deepseek-ai/dsh-session-persistence'
import { unlessMissing } from '../../workspaces/missing.ts'
import type { IndexedLogs, IndexEntry, SessionIndex } from '../storage/session-index.ts'
import { inheritedMethod } from './override.ts'
import { sessionIdOf } from './stored-files.ts'

/** dsh stores a log as <root>/<project>/<session>/<file>, where the project stands for the session's directory. */
export interface FileBackend extends SessionPersistence {
  listArtifacts(signal?: AbortSignal): Promise<{ header: SessionHeader; path: string }[]>
  listProjectDirs(): Promise<string[]>
  listSessionDirs(project: string): Promise<string[]>
  ensureRootEncoding(): Promise<void>
  appendBatch(header: SessionHeader, events: readonly SessionEvent[], isMaterialized: boolean): Promise<void>
  findLog(id: SessionHeader['id'], signal?: AbortSignal): Promise<string | undefined>
}

const SHADOWED = ['listArtifacts', 'ensureRootEncoding', 'appendBatch'] as const
const USED = [...SHADOWED, 'listProjectDirs', 'listSessionDirs', 'findLog']

/** There can be a project for each conversation. The event loop gets a turn after this many. */
const PROJECTS_AT_ONCE = 100

const isOnFiles = (storage: object) => Reflect.get(storage, 'name') === 'session-persistence-jsonl'

export function lackedByFileBackend(storage: object): string[] {
  return isOnFiles(storage) ? USED.filter((method) => !inheritedMethod(storage, method)) : []
}

export function isFileBackend(storage: SessionPersistence): storage is FileBackend {
  return isOnFiles(storage) && lackedByFileBackend(storage).length === 0
}

const logPath = (backend: FileBackend, header: Partial<SessionHeader>) =>
  backend.locate(header as SessionHeader)!.path

export function logsOf(backend: FileBackend): IndexedLogs {
  const anyLog = { id: 'any' as SessionHeader['id'] }
  return {
    identity: logPath(backend, anyLog),
    async scan(known) {
      const projects = new Map<string | undefined, string>()
      function projectOf({ cwd }: SessionHeader): string {
        if (!projects.has(cwd)) projects.set(cwd, dirname(dirname(logPath(backend, { ...anyLog, cwd }))))
        return projects.get(cwd)!
      }
      const gone = new Set(known.keys())
      const unknown: string[] = []
      for (const [position, project] of (await backend.listProjectDirs()).entries()) {
        if (position % PROJECTS_AT_ONCE === 0) await setImmediate()
        for (const name of directoriesIn(project)) {
          const header = known.get(sessionIdOf(name))?.header
          if (header && projectOf(header) === project) gone.delete(header.id)
          else unknown.push(join(project, name))
        }
      }
      return { found: await readHeaders(backend, unknown), gone }
    },
  }
}

/** Synchronous, because twenty thousand small directories then take a quarter of the time. */
function directoriesIn(project: string): string[] {
  try {
    return readdirSync(project, { withFileTypes: true }).flatMap((entry) =>
      entry.isDirectory() ? entry.name : [],
    )
  } catch (error) {
    return unlessMissing(error as NodeJS.ErrnoException) ?? []
  }
}

/** dsh's own listing, with all its checks of a log, over these directories alone. */
async function readHeaders(backend: FileBackend, directories: string[]): Promise<IndexEntry[]> {
  const narrowed = Object.create(backend, {
    ensureRootEncoding: { value: async () => {} },
    listProjectDirs: { value: async () => [''] },
    listSessionDirs: { value: async () => directories },
  }) as FileBackend
  const logs = await (Object.getPrototypeOf(backend) as FileBackend).listArtifacts.call(narrowed)
  return logs.map(({ header, path }) => ({
    header,
    usedAt: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? header.createdAt,
  }))
}

/** Returns the function that gives the backend its own methods back. */
export function listFromIndex(backend: FileBackend, index: SessionIndex): () => void {
  const own = Object.getPrototypeOf(backend) as FileBackend
  backend.listArtifacts = async () => {
    await index.refresh()
    return (await index.headers()).map((header) => ({
      header: { ...header },
      get path() {
        return logPath(backend, header)
      },
    }))
  }
  // dsh would look into every session's directory for a log in another encoding. The scan does so for each new one.
  backend.ensureRootEncoding = async () => {}
  backend.appendBatch = async (header, events, isMaterialized) => {
    await own.appendBatch.call(backend, header, events, isMaterialized)
    if (!isMaterialized || events.some(({ type }) => type === 'turn/start')) index.note(header)
  }
  return () => SHADOWED.forEach((method) => Reflect.deleteProperty(backend, method))
}
