/** A task's artifacts as files, in pieces, so that neither end of the control socket holds a whole one. */
import { extname } from 'node:path'
import { extension } from 'mime-types'
import type { Artifact, Part } from '../../machines/vocabulary.ts'
import type { TaskQueries } from '../runtime/node.ts'

const PIECE_BYTES = 1024 * 1024

/** A name begins a file, and the pieces after it are its bytes. */
export type FilePiece = { readonly filename: string } | { readonly base64: string }

export async function* piecesOf(tasks: TaskQueries, { name, parts }: Artifact): AsyncGenerator<FilePiece> {
  for (const part of parts) {
    if ('blob' in part) {
      yield { filename: part.filename }
      for await (const bytes of tasks.readFile(part)) yield { base64: Buffer.from(bytes).toString('base64') }
      continue
    }
    const { bytes, suffix } = contentOf(part)
    const filename = part.filename ?? (extname(name) ? name : `${name}.${suffix}`)
    // A link is never fetched, so its file must not pass for what it points at.
    yield { filename: 'url' in part ? `${part.filename ?? name}.url` : filename }
    for (let start = 0; start < bytes.length; start += PIECE_BYTES)
      yield { base64: bytes.toString('base64', start, start + PIECE_BYTES) }
  }
}

function contentOf(part: Part): { bytes: Buffer; suffix: string } {
  const suffix = extension(part.mediaType ?? '')
  if ('text' in part) return { bytes: Buffer.from(part.text), suffix: suffix || 'txt' }
  if ('raw' in part) return { bytes: Buffer.from(part.raw, 'base64'), suffix: suffix || 'bin' }
  if ('url' in part) return { bytes: Buffer.from(`${part.url}\n`), suffix: 'url' }
  return { bytes: Buffer.from(`${JSON.stringify(part.data, null, 2)}\n`), suffix: 'json' }
}
