/** What `send` sends: the words on its command line, what is piped to it, and the files that it names. */
import { isUtf8 } from 'node:buffer'
import { once } from 'node:events'
import { fstatSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { basename } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { lookup } from 'mime-types'
import { invalid } from '../../machines/refusal.ts'
import type { AttachedFile } from '../operator/sending.ts'
import { remark } from './output.ts'

const SILENCE_MS = 3000

export function isMessagePiped(words: readonly string[]): boolean {
  return words.length === 0 || words.join() === '-'
}

/** Piped text follows the words. It never joins an answer, where it could turn into a yes or a no. */
export async function readText(
  words: readonly string[],
  { isAnswer }: { isAnswer: boolean },
): Promise<string> {
  if (isMessagePiped(words)) {
    if (process.stdin.isTTY) remark('Type the message, then press Ctrl-D.')
    return readStandardInput()
  }
  const piped = !isAnswer && (await isPiping()) ? await readStandardInput() : ''
  return [words.join(' '), piped].filter((text) => text.trim() !== '').join('\n\n')
}

export function readFiles(paths: readonly string[]): Promise<AttachedFile[]> {
  const files = paths.map(async (path) => {
    const bytes = await readFile(path).catch(({ code }: NodeJS.ErrnoException) => {
      throw invalid(`--file: cannot read ${path} (${code})`)
    })
    const mediaType = lookup(path) || 'application/octet-stream'
    return { filename: basename(path), mediaType, raw: bytes.toString('base64') }
  })
  return Promise.all(files)
}

/**
 * A shell's pipe is read to its end, however slow its writer. A socket is what a program hands its child
 * even when it has nothing to say, and may never close.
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

async function readStandardInput(): Promise<string> {
  const bytes = process.stdin.readableEnded ? new Uint8Array() : await buffer(process.stdin)
  // UTF-16 without a byte order mark is valid UTF-8, with a NUL in every other byte.
  if (!isUtf8(bytes) || bytes.includes(0))
    throw invalid('standard input is not UTF-8 text. Convert it with iconv, or attach it with --file')
  return new TextDecoder().decode(bytes)
}
