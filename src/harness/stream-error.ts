/** Reads along in a model's raw event stream, in order to find an error event that dsh's adapter skips. */
import { finished } from 'node:stream/promises'
import type { Transform } from 'node:stream'
import { StringDecoder } from 'node:string_decoder'
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from 'node:zlib'
import { isMapping } from '../common/json.ts'

/** Only the end of a longer event is kept, since it is no error. */
const MAX_EVENT_LENGTH = 256 * 1024

/** dsh hangs up at `[DONE]`, which may be before the compressed stream's own end. */
const unzip = () => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH })
const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', () => createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH })],
  ['zstd', () => createZstdDecompress({ finishFlush: constants.ZSTD_e_flush })],
])

export class StreamErrorFinder {
  #decompressor: Transform | undefined
  #decoder = new StringDecoder()
  #unfinishedEvent = ''
  #error: unknown

  /** To be called with each response's `Content-Encoding`, before its body. */
  begin(encoding: string): void {
    this.close()
    this.#decoder = new StringDecoder()
    this.#unfinishedEvent = ''
    this.#error = undefined
    this.#decompressor = DECOMPRESSORS.get(encoding.trim().toLowerCase())?.()
    // dsh fails the call itself on a body that cannot be decompressed.
    this.#decompressor?.on('data', (chunk: Buffer) => this.#read(chunk)).on('error', () => {})
  }

  write(chunk: Buffer): void {
    // The decompressor gets a copy, since the chunk is a view of the socket's buffer.
    if (this.#decompressor) this.#decompressor.write(Buffer.from(chunk))
    else this.#read(chunk)
  }

  /** The reason that an error event gives, if the stream had one. Nothing may be written afterwards. */
  async error(): Promise<string | undefined> {
    if (this.#decompressor) await finished(this.#decompressor.end()).catch(() => {})
    const error = this.#error ?? errorIn(this.#unfinishedEvent)
    if (error === undefined) return undefined
    const reason = isMapping(error) ? error.message : error
    return typeof reason === 'string' ? reason : JSON.stringify(error)
  }

  close(): void {
    this.#decompressor?.destroy()
  }

  #read(chunk: Buffer): void {
    const events = (this.#unfinishedEvent + this.#decoder.write(chunk)).split(/\r?\n\r?\n/)
    this.#unfinishedEvent = events.pop()!.slice(-MAX_EVENT_LENGTH)
    for (const event of events) this.#error ??= errorIn(event)
  }
}

/** Gateways put an error under a key of that name, or give that name to the event or to its object. */
function errorIn(event: string): unknown {
  if (!event.includes('error')) return undefined
  const data = parse(event.match(/(?<=^data:).*/gm)?.join('\n') ?? '')
  if (!data || data.error) return data?.error
  return /^event: ?error$/m.test(event) || data.object === 'error' || data.type === 'error' ? data : undefined
}

function parse(json: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(json)
    return isMapping(value) ? value : undefined
  } catch {
    // dsh fails the call itself on an event that is not JSON, and a very long event is cut off here.
    return undefined
  }
}
