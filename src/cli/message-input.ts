/** What `send` sends: the words on its command line, what is piped to it, and the files that it names. */
import { isUtf8 } from 'node:buffer'
import { once } from 'node:events'
import { createReadStream, fstatSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { basename } from 'node:path'
import { lookup } from 'mime-types'
import { invalid } from '../../machines/refusal.ts'
import type { Json } from '../../machines/vocabulary.ts'
import type { AttachedFile } from '../operator/sending.ts'
import { remark } from './output.ts'

const SILENCE_MS = 3000

export function isMessagePiped(words: readonly string[]): boolean {
  return words.length === 0 || words.join() === '-'
}

/** Piped text is appended to the words, except for an answer, where it could be read as a yes or a no. */
export async function readText(
  words: readonly string[],
  { isAnswer, maxRequestBytes }: { isAnswer: boolean; maxRequestBytes: number },
): Promise<string> {
  if (isMessagePiped(words)) {
    if (process.stdin.isTTY) remark('Type the message, then press Ctrl-D.')
    return readStandardInput(maxRequestBytes)
  }
  const piped = !isAnswer && (await isPiping()) ? await readStandardInput(maxRequestBytes) : ''
  return [words.join(' '), piped].filter((text) => text.trim() !== '').join('\n\n')
}

export function readFiles(paths: readonly string[], maxRequestBytes: number): Promise<AttachedFile[]> {
  const files = paths.map(async (path) => {
    const bytes = await readUpTo(maxRequestBytes, createReadStream(path), path)
    const mediaType = lookup(path) || 'application/octet-stream'
    return { filename: basename(path), mediaType, raw: bytes.toString('base64') }
  })
  return Promise.all(files)
}

export async function readSchema(path: string): Promise<Json> {
  try {
    return JSON.parse(new TextDecoder().decode(await readFile(path))) as Json
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    throw invalid(
      code ? `--schema: cannot read ${path} (${code})` : `--schema: ${path} is not JSON: ${message}`,
    )
  }
}

/**
 * Whether there is piped input to read. A shell's pipe is waited for, however slow its writer. A silent socket
 * is not: a program that spawns us passes one even when it has nothing to send, and may never close it.
 */
async function isPiping(): Promise<boolean> {
  const { stdin } = process
  if (stdin.isTTY) return false
  const hasBegun = await once(stdin, 'readable', { signal: AbortSignal.timeout(SILENCE_MS) }).catch(
    () => false,
  )
  if (hasBegun) return true
  if (!fstatSync(stdin.fd).isSocket()) {
    remark('Waiting for standard input, which joins the message. To send none, add </dev/null')
    return true
  }
  remark(`Standard input has been silent for ${SILENCE_MS / 1000} s, so the message is sent without it.`)
  stdin.destroy()
  return false
}

async function readStandardInput(maxBytes: number): Promise<string> {
  const bytes = await readUpTo(maxBytes, process.stdin, 'standard input')
  // UTF-16 without a byte order mark is valid UTF-8, with a NUL in every other byte.
  if (!isUtf8(bytes) || bytes.includes(0))
    throw invalid('standard input is not UTF-8 text. Convert it with iconv, or attach it with --file')
  return new TextDecoder().decode(bytes)
}

/** The node checks the size of the whole request. This only avoids reading an endless or huge input first. */
async function readUpTo(maxBytes: number, input: AsyncIterable<Buffer>, name: string): Promise<Buffer> {
  const chunks: Buffer[] = []
  let bytes = 0
  try {
    for await (const chunk of input) {
      chunks.push(chunk)
      if ((bytes += chunk.length) > maxBytes) break
    }
  } catch (error) {
    throw invalid(`cannot read ${name} (${(error as NodeJS.ErrnoException).code})`)
  }
  if (bytes > maxBytes) throw invalid(`${name} is larger than limits.maxRequestBytes (${maxBytes})`)
  return Buffer.concat(chunks)
}
