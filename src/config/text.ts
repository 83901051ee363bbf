import { isUtf8 } from 'node:buffer'
import { readFileSync } from 'node:fs'
import { ConfigError } from './errors.ts'

/** Reads a settings file, without its BOM. `key` is the setting that names the file, for use in errors. */
export function readText(path: string, key?: string): string {
  let bytes: Buffer
  try {
    bytes = readFileSync(path)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new ConfigError([`${key ? `${key}: ` : ''}cannot read ${path} (${code})`])
  }
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes)
  const lines = bytes.toString('latin1').split('\n')
  const line = lines.findIndex((text) => !isUtf8(Buffer.from(text, 'latin1'))) + 1
  throw new ConfigError([`${path}:${line}: is not UTF-8. Save the file in that encoding`])
}

/**
 * Looks for what pasting from a web page or a chat leaves behind, which is hard to see in a file that does not
 * parse.
 */
export function pastingMistake(text: string, path: string): string | undefined {
  const lines = text.split('\n')
  const fence = lines.findIndex((line) => line.startsWith('```'))
  if (fence >= 0) return `${path}:${fence + 1}: is a Markdown code fence. Delete it`
  const space = lines.findIndex((line) => /(?:^[ -]*|:)[\u00a0\u3000]/.test(line))
  return space >= 0 ? `${path}:${space + 1}: has a no-break or full-width space. Type a plain one` : undefined
}
