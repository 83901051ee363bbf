/**
 * The file system behind the `read`, `write` and `edit` of an agent with a sandboxed shell. dsh's own looks a path up
 * several times over, and a link that is put there in between leads it anywhere on the host.
 */
import { randomUUID } from 'node:crypto'
import type { BigIntStats } from 'node:fs'
import { link, lstat, open, rename, rm } from 'node:fs/promises'
import { basename, dirname, resolve } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { FsError, FsTargetKey, FsVersion } from '@deepseek-ai/dsh-fs'
import type { FileSystem, FsEditRequest, FsInfo, FsTarget, FsWriteIntent } from '@deepseek-ai/dsh-fs'
import { HeldDirectory, openInside, OutsideError } from '../../workspaces/inside.ts'
import { resolveInside } from '../../workspaces/paths.ts'
import type { Sandbox } from '../../workspaces/sandbox/sandboxes.ts'
import { checkEdit, MAX_DIFFED_LENGTH, MAX_EDITED_BYTES, withLineFeeds } from '../bounds/edits.ts'

/** The part of dsh's file system interface that the three tools use. */
type Files = Pick<
  FileSystem,
  'resolve' | 'stat' | 'readText' | 'streamText' | 'readBytes' | 'writeText' | 'editText'
>

export class SandboxFiles implements Files {
  readonly #root: string
  readonly #isWritable: boolean

  constructor({ directory, isWritable }: Sandbox) {
    this.#root = directory
    this.#isWritable = isWritable
  }

  async resolve(path: string): Promise<FsTarget> {
    const location = resolveInside(this.#root, path)
    if (!location) throw new OutsideError(path)
    return { targetKey: FsTargetKey(location), displayPath: resolve(this.#root, path) }
  }

  async stat({ targetKey }: FsTarget): Promise<FsInfo | undefined> {
    if (targetKey === this.#root) return { type: 'directory', version: FsVersion('root') }
    await using directory = await HeldDirectory.inside(this.#root, dirname(targetKey)).catch(unlessMissing)
    const entry = directory && (await statEntry(directory, basename(targetKey)))
    return (
      entry && {
        type: entry.isFile() ? 'file' : 'other',
        version: versionOf(entry),
        size: Number(entry.size),
      }
    )
  }

  async readBytes(target: FsTarget, signal: AbortSignal | undefined, maxBytes: number): Promise<Uint8Array> {
    await using file = await openInside(this.#root, target.targetKey)
    const bytes = await buffer(file.createReadStream({ end: maxBytes, signal }))
    if (bytes.length > maxBytes) throw fault(target, `it is larger than ${maxBytes} bytes`, 'FS_TOO_LARGE')
    return bytes
  }

  async readText(target: FsTarget, signal?: AbortSignal): Promise<string> {
    return decoderFor(target)(await this.readBytes(target, signal, MAX_EDITED_BYTES), { stream: false })
  }

  async streamText(target: FsTarget, signal?: AbortSignal): Promise<AsyncIterable<string>> {
    return this.#chunksOf(target, signal)
  }

  async writeText(target: FsTarget, content: string, intent?: FsWriteIntent) {
    const old = await this.stat(target)
    const isShown = old?.size !== undefined && old.size <= MAX_DIFFED_LENGTH
    // The old text is needed only for the UI's diff, so a file that is not text gets none.
    const before = isShown ? await this.readText(target).then(withLineFeeds, () => null) : null
    const version = await this.#replace(target, content, intent)
    return { operation: old ? 'update' : 'create', version, before, after: withLineFeeds(content) } as const
  }

  async editText(
    target: FsTarget,
    edit: FsEditRequest,
    expected?: { version: FsVersion },
    signal?: AbortSignal,
  ) {
    const version = (await this.stat(target))?.version
    if (!version || (expected && expected.version !== version)) throw stale(target)
    const raw = await this.readText(target, signal)
    const before = withLineFeeds(raw)
    const [oldString, newString] = [withLineFeeds(edit.oldString), withLineFeeds(edit.newString)]
    const count = checkEdit(before, { ...edit, oldString, newString })
    if (count === 0) throw fault(target, 'old_string was not found', 'FS_EDIT_NOT_FOUND')
    if (count > 1 && !edit.replaceAll) {
      const advice = 'give a more specific one, or set replace_all'
      throw fault(target, `old_string matched ${count} times; ${advice}`, 'FS_AMBIGUOUS_EDIT')
    }
    const after = before.split(oldString).join(newString)
    const content = /^[^\n]*\r\n/u.test(raw) ? after.replaceAll('\n', '\r\n') : after
    const intent = { kind: 'replaceIfVersion', version } as const
    return { version: await this.#replace(target, content, intent), before, after }
  }

  async *#chunksOf(target: FsTarget, signal: AbortSignal | undefined): AsyncGenerator<string> {
    await using file = await openInside(this.#root, target.targetKey)
    const decode = decoderFor(target)
    for await (const chunk of file.createReadStream({ signal }))
      yield decode(chunk as Buffer, { stream: true })
    yield decode(new Uint8Array(), { stream: false })
  }

  /** Puts a whole new file in the target's place, so that a crash leaves no half of one. */
  async #replace(target: FsTarget, content: string, intent: FsWriteIntent | undefined): Promise<FsVersion> {
    if (!this.#isWritable) throw fault(target, 'the workspace is read-only', 'FS_PERMISSION_DENIED')
    await using directory = await HeldDirectory.inside(this.#root, dirname(target.targetKey), {
      create: true,
    })
    const name = basename(target.targetKey)
    const old = await statEntry(directory, name)
    checkIntent(target, old, intent)
    const draft = directory.entry(`.${randomUUID()}.tmp`)
    await using file = await open(draft, 'wx')
    try {
      await file.writeFile(content)
      if (old) await file.chmod(Number(old.mode) & 0o777)
      await file.sync()
      await (intent?.kind === 'createIfAbsent' ? link : rename)(draft, directory.entry(name))
    } finally {
      await rm(draft, { force: true })
    }
    return versionOf(await file.stat({ bigint: true }))
  }
}

function checkIntent(
  target: FsTarget,
  old: BigIntStats | undefined,
  intent: FsWriteIntent | undefined,
): void {
  if (old && !old.isFile()) throw fault(target, 'it is not a regular file', 'FS_NOT_REGULAR_FILE')
  if (old && intent?.kind === 'createIfAbsent') throw fault(target, 'it exists already', 'FS_NOT_OBSERVED')
  if (intent?.kind === 'replaceIfVersion' && intent.version !== (old && versionOf(old))) throw stale(target)
}

function stale(target: FsTarget): FsError {
  return fault(target, 'it has changed since it was read', 'FS_STALE_VERSION')
}

function decoderFor(target: FsTarget) {
  const decoder = new TextDecoder('utf-8', { fatal: true })
  return (bytes: Uint8Array, options: { stream: boolean }) => {
    if (bytes.includes(0)) throw fault(target, 'it is a binary file', 'FS_NOT_TEXT')
    try {
      return decoder.decode(bytes, options)
    } catch {
      throw fault(target, 'it is not UTF-8 text', 'FS_NOT_TEXT')
    }
  }
}

function statEntry(directory: HeldDirectory, name: string): Promise<BigIntStats | undefined> {
  return lstat(directory.entry(name), { bigint: true }).catch(unlessMissing)
}

function versionOf({ dev, ino, size, mtimeNs, ctimeNs }: BigIntStats): FsVersion {
  return FsVersion([dev, ino, size, mtimeNs, ctimeNs].join(':'))
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error
}

function fault({ displayPath }: FsTarget, reason: string, code: FsError['code']): FsError {
  return new FsError(`cannot use "${displayPath}": ${reason}`, code)
}
