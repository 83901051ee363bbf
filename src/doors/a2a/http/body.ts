/** Reads a request's JSON, as real clients send it and within the limits. */
import type { IncomingMessage } from 'node:http'
import { MIMEType } from 'node:util'
import { A2A_CONTENT_TYPE } from '@a2a-js/sdk'
import { Fault } from '../fault.ts'

export const JSON_TYPE = 'application/json'

/** It drops a byte order mark. */
const UTF8 = new TextDecoder('utf-8', { fatal: true })

/** `undefined`: the request has no body. */
export async function readJson(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  const bytes = await readBytes(request, maxBytes)
  if (bytes.length === 0) return undefined
  const decoder = decoderFor(request.headers['content-type'])
  try {
    return JSON.parse(decoder.decode(bytes))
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

/** The rest of an oversized body is discarded as it comes: a client that is cut off never reads the refusal. */
function readBytes(request: IncomingMessage, maxBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const refuse = () =>
      reject(new Fault('REQUEST_TOO_LARGE', `the body is larger than the limit of ${maxBytes} bytes`))
    if (Number(request.headers['content-length']) > maxBytes) return refuse()
    const chunks: Buffer[] = []
    let length = 0
    request.on('data', function collect(chunk: Buffer) {
      length += chunk.length
      if (length <= maxBytes) return void chunks.push(chunk)
      chunks.length = 0
      request.off('data', collect)
      refuse()
    })
    request.on('end', () => resolve(Buffer.concat(chunks)))
    request.on('error', () => reject(new Fault('INVALID_REQUEST', 'the request was cut short')))
  })
}
