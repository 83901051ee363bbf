/** Reads a request's JSON, as real clients send it and within the limits. */
import type { IncomingMessage } from 'node:http'
import { MIMEType } from 'node:util'
import { A2A_CONTENT_TYPE } from '@a2a-js/sdk'
import { Fault } from '../fault.ts'
import type { Admission } from '../gate/gate.ts'
import type { RequestMemory } from '../gate/request-memory.ts'
import { scanJson } from './scan.ts'

export const JSON_TYPE = 'application/json'

/** This decoder also drops a byte order mark. */
const UTF8 = new TextDecoder('utf-8', { fatal: true })

/** `undefined`: the request has no body. */
export function readJson(request: IncomingMessage, maxBytes: number, admission: Admission): Promise<unknown> {
  const { headers } = request
  // A body that is sent in chunks states no length.
  const longest = headers['transfer-encoding'] ? maxBytes : Number(headers['content-length'] ?? 0)
  return admission.readBody(longest, () => receiveJson(request, maxBytes, admission))
}

async function receiveJson(
  request: IncomingMessage,
  maxBytes: number,
  { memory, pace }: Admission,
): Promise<unknown> {
  // `splice` empties the list of chunks, which the request would otherwise keep in memory while its stream is open.
  const bytes = Buffer.concat((await readChunks(request, maxBytes, memory)).splice(0))
  if (bytes.length === 0) return undefined
  const decoder = decoderFor(request.headers['content-type'])
  await pace(bytes.length)
  const json = parsing(() => decoder.decode(bytes))
  memory.parsing(bytes.length, (count) => scanJson(json, count))
  return parsing((): unknown => JSON.parse(json))
}

function parsing<Result>(step: () => Result): Result {
  try {
    return step()
  } catch (error) {
    throw new Fault('PARSE_ERROR', `the body is not valid JSON: ${(error as Error).message}`)
  }
}

function decoderFor(contentType = JSON_TYPE) {
  if (contentType === JSON_TYPE) return UTF8
  try {
    const { essence, params } = new MIMEType(contentType)
    const decoder = new TextDecoder(params.get('charset') ?? 'utf-8', { fatal: true })
    if (essence === JSON_TYPE || essence === A2A_CONTENT_TYPE) return decoder
  } catch {
    // A malformed type or an unknown charset is refused like any other.
  }
  throw new Fault('CONTENT_TYPE_NOT_SUPPORTED', `Content-Type must be ${JSON_TYPE} or ${A2A_CONTENT_TYPE}`, {
    http: 415,
  })
}

/** The rest of a refused body is discarded as it comes: a client that is cut off never reads the refusal. */
function readChunks(request: IncomingMessage, maxBytes: number, memory: RequestMemory): Promise<Buffer[]> {
  function checkLength(length: number): void {
    if (length <= maxBytes) return
    throw new Fault('REQUEST_TOO_LARGE', `the body is larger than the limit of ${maxBytes} bytes`)
  }
  return new Promise((resolve, reject) => {
    const cutShort = () => reject(new Fault('INVALID_REQUEST', 'the request was cut short'))
    if (request.destroyed) return cutShort()
    const stated = Number(request.headers['content-length'] ?? 0)
    checkLength(stated)
    memory.expecting(stated)
    const chunks: Buffer[] = []
    let length = 0
    request.on('data', function collect(chunk: Buffer) {
      try {
        checkLength((length += chunk.length))
        memory.received(chunk.length)
        chunks.push(chunk)
      } catch (error) {
        chunks.length = 0
        request.off('data', collect)
        reject(error)
      }
    })
    request.on('end', () => resolve(chunks))
    request.on('error', cutShort)
  })
}
