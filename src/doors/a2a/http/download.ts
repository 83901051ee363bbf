/** Serves a large file that a task has published, to that task's caller alone. */
import type { IncomingMessage, ServerResponse } from 'node:http'
import { create as attachment } from 'content-disposition'
import { parse as parseRange } from 'range-parser'
import { TaskId } from '../../../../machines/ids.ts'
import { ownerOf, type StoredFile } from '../../../../machines/vocabulary.ts'
import type { AgentId } from '../../../common/agents.ts'
import type { Node } from '../../../runtime/node.ts'
import { wholeArtifact } from '../../../runtime/whole-task.ts'
import { cardOf } from '../agents.ts'
import type { Authenticator, Identity } from '../auth.ts'
import { Fault, toFault } from '../fault.ts'
import type { Site } from '../listener.ts'
import { sent, whileReading } from './respond.ts'

/** How `range-parser` says that a header is well formed, and asks for bytes past the end. */
const OUT_OF_RANGE = 2
/** The memory that a download holds: the piece that is being read, and the one that the socket has yet to take. */
const HELD_BYTES = 512 * 1024
const MEDIA_TYPE = /^[\w.+-]{1,127}\/[\w.+-]{1,127}$/

/** An agent chose the file's bytes, name and type, so no browser may run it and no shared cache may keep it. */
const SAFETY_HEADERS = {
  'cache-control': 'private, no-store, no-transform',
  'content-security-policy': "default-src 'none'; sandbox",
  'x-content-type-options': 'nosniff',
  // Otherwise nginx would copy the file to its own disk first.
  'x-accel-buffering': 'no',
}

export interface FileSite extends Site {
  readonly node: Node
  readonly confirm: Authenticator['confirm']
}

interface Download {
  readonly request: IncomingMessage
  readonly response: ServerResponse
  readonly signal: AbortSignal
  readonly agent: AgentId
  readonly taskId: string
  readonly name: string
}

export async function serveFile(site: FileSite, download: Download): Promise<void> {
  const { request, response, signal, agent } = download
  const admission = await site.gate.admit(request.headers, request.socket)
  try {
    await admission.paceQuery()
    cardOf(site.settings, agent)
    site.confirm(admission.identity, agent)
    const file = await findFile(site.node, admission.identity, download)
    admission.memory.sending(HELD_BYTES)
    await sendFile(site.node, file, download)
    await sent(response, signal)
  } catch (error) {
    if (!response.headersSent) throw error
    // An error's text would look like more of the file, so the connection is broken instead.
    response.destroy(toFault(error, site.log))
  } finally {
    admission.release()
  }
}

/** Finds the file among the caller's tasks in any tenant, since a link does not name one. */
async function findFile(
  node: Node,
  identity: Identity,
  { agent, taskId, name }: Download,
): Promise<StoredFile> {
  const task = await node.tasks.get(TaskId(taskId))
  const isOwn = task && ownerOf(task.caller) === ownerOf({ ...identity, agent, tenant: task.caller.tenant })
  // Artifacts that are blobs must be read to be searched, and seldom hold a stored file, so they come last.
  const artifacts = isOwn ? task.artifacts.toSorted((a, b) => Number('blob' in a) - Number('blob' in b)) : []
  for (const artifact of artifacts) {
    const { parts } = await wholeArtifact(node.tasks, artifact)
    const file = parts.filter((part) => 'blob' in part).find(({ blob }) => blob.name === name)
    if (file) return file
  }
  throw new Fault('TASK_NOT_FOUND', 'file not found')
}

async function sendFile(
  node: Node,
  file: StoredFile,
  { request, response, signal }: Download,
): Promise<void> {
  const { blob, filename, mediaType } = file
  const etag = `"${blob.name}"`
  const range = rangeOf(request, blob.bytes, etag)
  if (range === 'unsatisfiable') {
    response.writeHead(416, { 'content-range': `bytes */${blob.bytes}`, 'content-length': 0 }).end()
    return
  }
  const { start, end } = range ?? { start: 0, end: blob.bytes }
  const writeHead = () =>
    response.writeHead(range ? 206 : 200, {
      ...SAFETY_HEADERS,
      etag,
      'accept-ranges': 'bytes',
      'content-type': MEDIA_TYPE.exec(mediaType.replace(/\s*;.*/s, ''))?.[0] ?? 'application/octet-stream',
      'content-disposition': attachment(filename.toWellFormed()),
      'content-length': end - start,
      ...(range && { 'content-range': `bytes ${start}-${end - 1}/${blob.bytes}` }),
    })
  // The headers wait for the first piece, so that a journal that cannot be read gives an ordinary error.
  for await (const piece of request.method === 'HEAD' ? [] : node.tasks.readFile(file, { start, end })) {
    if (!response.headersSent) writeHead()
    if (signal.aborted || (!response.write(piece) && !(await whileReading(response, 'drain', signal))))
      return void response.destroy()
  }
  if (!response.headersSent) writeHead()
  response.end()
}

/** HTTP lets a server answer with the whole file, which it does for several ranges and for one that is malformed. */
function rangeOf({ headers }: IncomingMessage, size: number, etag: string) {
  if (!headers.range || (headers['if-range'] ?? etag) !== etag) return undefined
  const { type, code, ranges } = parseRange(size, headers.range)
  if (type !== 'bytes') return undefined
  const [range, another] = ranges
  if (!range) return code === OUT_OF_RANGE ? 'unsatisfiable' : undefined
  return another ? undefined : { start: range.start, end: range.end + 1 }
}
