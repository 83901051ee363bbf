/** dsh's session files, searched and removed without dsh, which has no way to delete one. */
import { glob, readdir, readFile, rm, rmdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { constants, zstdDecompressSync } from 'node:zlib'
import type { SessionLink, SessionSearch } from '../../journal/postgres/session-search.ts'
import { unlessMissing } from '../../workspaces/missing.ts'
import { sessionIdOf, startOf } from './stored-files.ts'

/** Each frame is one write of dsh's. The event loop gets a turn after this many. */
const FRAMES_AT_ONCE = 100

export class SessionLogs {
  readonly #root: string
  /** By directory. A header never changes in its place, so each is read once. */
  #links = new Map<string, SessionLink>()

  constructor(dshHome: string) {
    this.#root = join(dshHome, 'sessions')
  }

  /** The sessions as they are now. */
  async search(): Promise<SessionSearch> {
    const directories = await this.#directories()
    const byId = Map.groupBy(directories, (directory) => sessionIdOf(basename(directory)))
    async function textOf(id: string): Promise<string> {
      const files = await Promise.all((byId.get(id) ?? []).map(filesIn))
      return (await Promise.all(files.flat().map(readLog))).join('\n')
    }
    return {
      links: () => this.#linksOf(directories),
      textOf,
      async mention(ids, text) {
        for (const id of ids) if ((await textOf(id)).includes(text)) return true
        return false
      },
    }
  }

  /** In the order given. A session's directory also holds any remnant or draft of its log. */
  async remove(ids: readonly string[]): Promise<void> {
    const byId = Map.groupBy(await this.#directories(), (directory) => sessionIdOf(basename(directory)))
    for (const directory of ids.flatMap((id) => byId.get(id) ?? [])) {
      await rm(directory, { recursive: true, force: true })
      // dsh may be about to write another log into the parent, unless that stood for one conversation's directory.
      if (basename(dirname(directory)).includes('.conversations'))
        await rmdir(dirname(directory)).catch(() => 'it holds another session')
    }
  }

  async #directories(): Promise<string[]> {
    return (await Array.fromAsync(glob('*/*', { cwd: this.#root }))).map((path) => join(this.#root, path))
  }

  async #linksOf(directories: readonly string[]): Promise<SessionLink[]> {
    const known = new Map<string, SessionLink>()
    const headerless: SessionLink[] = []
    for (const directory of directories) {
      const link = this.#links.get(directory) ?? (await readLink(directory))
      if (link) known.set(directory, link)
      else headerless.push({ id: sessionIdOf(basename(directory)) })
    }
    this.#links = known
    return [...known.values(), ...headerless]
  }
}

async function filesIn(directory: string): Promise<string[]> {
  const entries = (await readdir(directory, { withFileTypes: true }).catch(unlessMissing)) ?? []
  return entries.filter((entry) => entry.isFile()).map(({ name }) => join(directory, name))
}

async function readLink(directory: string): Promise<SessionLink | undefined> {
  for (const path of await filesIn(directory)) {
    const [header] =
      /^\{"type":"session",.*\}(?=\n)/.exec((await startOf(path).catch(unlessMissing)) ?? '') ?? []
    if (header === undefined) continue
    const { id, parentSession, cwd } = JSON.parse(header) as SessionLink
    return { id, parentSession, cwd }
  }
  return undefined
}

/** As much of a log as can be read. */
async function readLog(path: string): Promise<string> {
  let rest = (await readFile(path).catch(unlessMissing)) ?? Buffer.alloc(0)
  if (!basename(path).includes('.zstd')) return rest.toString()
  const frames: Buffer[] = []
  try {
    while (rest.length > 0) {
      // Node unpacks one frame at a time, and only `info` says where the next begins.
      const options = { info: true, finishFlush: constants.ZSTD_e_flush }
      const { buffer, engine } = zstdDecompressSync(rest, options) as unknown as Unpacked
      rest = rest.subarray(engine.bytesWritten || rest.length)
      if (frames.push(Buffer.from(buffer)) % FRAMES_AT_ONCE === 0) await setImmediate()
    }
  } catch {
    // The rest is damaged, and dsh cannot read it either.
  }
  return Buffer.concat(frames).toString()
}

interface Unpacked {
  readonly buffer: Buffer
  readonly engine: { readonly bytesWritten: number }
}
