/** A task's parts as files. They are read in pieces, so that nobody has to hold a large one whole. */
import { extname } from 'node:path'
import { extension } from 'mime-types'
import type { Artifact, ArtifactPart, Part, StoredFile } from '../../machines/vocabulary.ts'
import type { TaskQueries } from '../runtime/node.ts'

const PIECE_BYTES = 1024 * 1024

/** A `filename` starts a file, and the `base64` pieces after it are that file's bytes. */
export type FilePiece = { readonly filename: string } | { readonly base64: string }

export interface PartFile {
  readonly filename: string
  readonly content: AsyncIterable<Buffer>
}

export async function* piecesOf(tasks: TaskQueries, { name, parts }: Artifact): AsyncGenerator<FilePiece> {
  for (const part of parts) {
    const { filename, content } = fileOf(tasks, part, name)
    yield { filename }
    for await (const bytes of content) yield { base64: bytes.toString('base64') }
  }
}

/** `name` is used if the part has no file name of its own. */
export function fileOf(tasks: TaskQueries, part: ArtifactPart, name: string): PartFile {
  if ('blob' in part) return { filename: part.filename, content: readStored(tasks, part) }
  const { bytes, suffix } = contentOf(part)
  const filename = part.filename ?? (extname(name) ? name : `${name}.${suffix}`)
  // A link is saved as a `.url` file. It is never fetched, so it must not be named like the file that it points at.
  return { filename: 'url' in part ? `${part.filename ?? name}.url` : filename, content: inPieces(bytes) }
}

async function* readStored(tasks: TaskQueries, file: StoredFile): AsyncGenerator<Buffer> {
  for await (const bytes of tasks.readFile(file)) yield Buffer.from(bytes)
}

async function* inPieces(bytes: Buffer): AsyncGenerator<Buffer> {
  for (let start = 0; start < bytes.length; start += PIECE_BYTES)
    yield bytes.subarray(start, start + PIECE_BYTES)
}

function contentOf(part: Part): { bytes: Buffer; suffix: string } {
  const suffix = extension(part.mediaType ?? '')
  if ('text' in part) return { bytes: Buffer.from(part.text), suffix: suffix || 'txt' }
  if ('raw' in part) return { bytes: Buffer.from(part.raw, 'base64'), suffix: suffix || 'bin' }
  if ('url' in part) return { bytes: Buffer.from(`${part.url}\n`), suffix: 'url' }
  return { bytes: Buffer.from(`${JSON.stringify(part.data, null, 2)}\n`), suffix: 'json' }
}
