/**
 * Makes a task's artifacts, so that together they fit in one event. A file that would not fit is stored beside
 * them.
 */
import { basename } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { lookup } from 'mime-types'
import type { Artifact, ArtifactPart } from '../../../machines/vocabulary.ts'
import type { Prompt, TurnListener } from '../../runtime/ports/agents.ts'
import { openInside } from '../../workspaces/inside.ts'
import type { Quota } from '../../workspaces/quota.ts'

export const MAX_FILE_GIB = 2
/** One event can hold a task with all its artifacts, and the A2A SDK's client refuses events over 4 MiB. */
const MAX_INLINE_BYTES = 3 * 1024 * 1024
/** What is left for links, once files and data have taken all they may. */
const MAX_LINK_BYTES = 128 * 1024

export type Heading = Omit<Artifact, 'parts'>

export interface Publisher {
  readonly prompt: Prompt
  readonly listener: TurnListener
}

export interface FileSource {
  readonly root: string
  readonly path: string
  readonly mediaType: string | undefined
  readonly quota: Quota | undefined
  readonly signal: AbortSignal
}

/** For each prompt, the size as JSON of all that its task has published, in earlier turns too. */
const published = new WeakMap<Prompt, number>()

export async function publishPart(task: Publisher, heading: Heading, part: ArtifactPart): Promise<void> {
  const artifact = { ...heading, parts: [part] }
  published.set(task.prompt, assertRoom(task, artifact, 'blob' in part || 'url' in part))
  await task.listener.publish(artifact)
}

export async function publishFile(task: Publisher, heading: Heading, source: FileSource): Promise<void> {
  const { root, path, quota, signal } = source
  await using file = await openInside(root, path)
  const { size } = await file.stat()
  if (size > MAX_FILE_GIB * 1024 ** 3)
    throw new Error(`the file has ${size} bytes, and one of at most ${MAX_FILE_GIB} GiB can be published`)
  const label = {
    filename: basename(path),
    mediaType: source.mediaType || lookup(path) || 'application/octet-stream',
  }
  // A job may still be writing the file, and what it adds has not been counted.
  const read = () => file.createReadStream({ end: Math.max(size - 1, 0), highWaterMark: 1024 * 1024 })
  const withoutContent = assertRoom(task, { ...heading, parts: [{ raw: '', ...label }] }, true)
  if (withoutContent + 4 * Math.ceil(size / 3) <= MAX_INLINE_BYTES)
    return await publishPart(task, heading, { raw: (await buffer(read())).toString('base64'), ...label })
  const blob = await task.listener.store({ content: read(), size, quotaBytes: quota?.limit, signal })
  await publishPart(task, heading, { blob, ...label })
}

/** Returns the size of the task's artifacts with this one added. Throws if they would not fit. */
function assertRoom({ prompt }: Publisher, artifact: Artifact, isLink: boolean): number {
  const before = published.get(prompt) ?? prompt.published?.bytes ?? 0
  const bytes = before + Buffer.byteLength(JSON.stringify([artifact]))
  if (bytes <= MAX_INLINE_BYTES + (isLink ? MAX_LINK_BYTES : 0)) return bytes
  throw new Error(
    isLink
      ? 'this task has no room for another artifact'
      : "a task's data may take about 3 MiB in all; write it to a file, and publish that",
  )
}
