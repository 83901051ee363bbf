/** dsh's files as they lie in its home, for the commands that run without dsh. */
import { glob, open, readdir } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { constants, zstdDecompressSync } from 'node:zlib'
import { resolveDshHome } from '../../config/config.ts'

/** What a session needs in order to be resumed elsewhere: its log, and the images that the log refers to. */
export const SESSION_DIRECTORIES = ['sessions', 'attachments']

/** Whether dsh is still writing this file or directory under another name, so that it may vanish. */
export function isDraft(path: string): boolean {
  return /(?:^|\.)tmp$/.test(basename(path))
}

/** The log files, by session id. Of a session that a newer dsh has converted, the newer log is the one in use. */
export async function findSessionLogs(dshHome: string, onlyId?: string): Promise<Map<string, string>> {
  const logs = new Map<string, string>()
  const directory = onlyId?.replaceAll(/[^\w.-]/g, escaped) ?? '*'
  for await (const path of glob(`sessions/*/${directory}/session{,.v*}.jsonl{,.zstd}`, { cwd: dshHome })) {
    const id = sessionIdOf(basename(dirname(path)))
    if (!logs.has(id) || formatInName(path) > formatInName(logs.get(id)!)) logs.set(id, join(dshHome, path))
  }
  return logs
}

export function sessionIdOf(directoryName: string): string {
  return directoryName.replaceAll(/~([\dA-F]{4})/g, (_, code: string) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  )
}

/** Only dsh can read a log to its end. This finds a missing one, and the damage that keeps dsh from starting. */
export async function checkSessionLog(path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return 'its session is missing'
  const format = await newerFormatOf(path)
  if (format) return writtenByNewerDsh(format)
  return (await hasHeader(path)) ? undefined : `its session is damaged (${path})`
}

/** The tested dsh writes format 0, and reads no other. Later ones put the format in the name and in the header. */
export async function newerFormatOf(path: string, { byNameAlone = false } = {}): Promise<number | undefined> {
  const named = formatInName(path)
  if (named || byNameAlone) return named || undefined
  return Number(/^\{"type":"session","version":(\d+)/.exec(await startOf(path))?.[1]) || undefined
}

/** A newer dsh that converts a log leaves the old one beside it, which then lacks all that was said since. */
export async function newerFormatBeside(path: string): Promise<number | undefined> {
  return Math.max(...(await readdir(dirname(path))).map(formatInName), 0) || undefined
}

/** A node that was given a home of its own finds no imported session there. They lie in the user's usual one. */
export function homesToSearch(home: string): string[] {
  return [...new Set([home, resolveDshHome(), resolveDshHome({})])]
}

/** The format of this session, if the first home that has it has it from a newer dsh. */
export async function findNewerFormat(home: string, id: string): Promise<number | undefined> {
  for (const each of homesToSearch(home)) {
    const path = (await findSessionLogs(each, id)).get(id)
    if (path) return newerFormatOf(path)
  }
  return undefined
}

export function writtenByNewerDsh(format?: number): string {
  return `its session was written by a newer dsh, in ${format ? `format ${format},` : 'a form'} which this one cannot read`
}

export async function hasHeader(path: string): Promise<boolean> {
  return (await startOf(path)).startsWith('{"type":"session",')
}

function escaped(character: string): string {
  return `~${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`
}

function formatInName(path: string): number {
  return Number(/^session\.v(\d+)\./.exec(basename(path))?.[1] ?? 0)
}

export async function startOf(path: string): Promise<string> {
  await using file = await open(path)
  const { buffer, bytesRead } = await file.read(Buffer.alloc(8192))
  const start = buffer.subarray(0, bytesRead)
  try {
    const text = basename(path).includes('.zstd')
      ? zstdDecompressSync(start, { finishFlush: constants.ZSTD_e_flush })
      : start
    return text.toString()
  } catch {
    // What cannot be unpacked is no header.
    return ''
  }
}
