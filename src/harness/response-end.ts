/** Keeps the last bytes of a model's raw event stream, in order to find an error event that dsh's adapter skips. */
import { finished } from 'node:stream/promises'
import type { Transform } from 'node:stream'
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib'
import { isMapping } from '../common/json.ts'

/** An error event comes last in a stream, so only this much of the end is kept. */
const KEPT_BYTES = 256 * 1024

/** dsh hangs up at `[DONE]`, which may be before the compressed stream's own end. */
const unzip = () => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH })
const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  ['zstd', () => createZstdDecompress({ finishFlush: constants.ZSTD_e_flush })],
])

export class ResponseEnd {
  readonly #chunks: Buffer[] = []
  #bytes = 0
  #decompressor: Transform | undefined

  /** To be called with each response's `Content-Encoding`, before its body. */
  begin(encoding: string): void {
    this.close()
    this.#chunks.length = this.#bytes = 0
    this.#decompressor = DECOMPRESSORS.get(encoding.trim().toLowerCase())?.()
    // dsh fails the call itself on a body that cannot be decompressed.
    this.#decompressor?.on('data', (chunk: Buffer) => this.#keep(chunk)).on('error', () => {})
  }

  write(chunk: Buffer): void {
    // A copy, since the chunk is a view of the socket's buffer.
    const copy = Buffer.from(chunk)
    if (this.#decompressor) this.#decompressor.write(copy)
    else this.#keep(copy)
  }

  /** The reason that an error event gives, if the stream had one. Nothing may be written afterwards. */
  async error(): Promise<string | undefined> {
    if (this.#decompressor) await finished(this.#decompressor.end()).catch(() => {})
    const events = Buffer.concat(this.#chunks)
      .toString()
      .split(/\r?\n\r?\n/)
    const error = events.flatMap((event) => (event.includes('error') && errorIn(event)) || []).at(0)
    if (error === undefined) return undefined
    const reason = isMapping(error) ? error.message : error
    return typeof reason === 'string' ? reason : JSON.stringify(error)
  }

  close(): void {
    this.#decompressor?.destroy()
  }

  #keep(chunk: Buffer): void {
    this.#chunks.push(chunk)
    this.#bytes += chunk.length
    while (this.#bytes - this.#chunks[0]!.length >= KEPT_BYTES) this.#bytes -= this.#chunks.shift()!.length
  }
}

/** Gateways put an error under a key of that name, or give that name to the event or to its object. */
function errorIn(event: string): unknown {
  const data = parse(event.match(/(?<=^data:).*/gm)?.join('\n') ?? '')
  if (!data || data.error) return data?.error
  return /^event: ?error$/m.test(event) || data.object === 'error' || data.type === 'error' ? data : undefined
}

function parse(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json)
    return isMapping(value) ? value : undefined
  } catch {
    // dsh fails the call itself on an event that is not JSON, and the first event that was kept here may be cut off.
    return undefined
  }
}
