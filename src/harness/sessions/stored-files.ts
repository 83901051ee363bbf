/** dsh's files as they lie in its home, for the commands that run without dsh. */
import { glob, open } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { constants, zstdDecompressSync } from 'node:zlib'

/** What a session needs in order to be resumed elsewhere: its log, and the images that the log refers to. */
export const SESSION_DIRECTORIES = ['sessions', 'attachments']

/** Whether dsh is still writing this file or directory under another name, so that it may vanish. */
export function isDraft(path: string): boolean {
  return /(?:^|\.)tmp$/.test(basename(path))
}

/** The log files, by session id. */
export async function findSessionLogs(dshHome: string): Promise<Map<string, string>> {
  const logs = new Map<string, string>()
  for await (const path of glob('sessions/*/*/session.jsonl{,.zstd}', { cwd: dshHome })) {
    const id = basename(dirname(path)).replaceAll(/~([\dA-F]{4})/g, (_, code: string) =>
      String.fromCharCode(Number.parseInt(code, 16)),
    )
    logs.set(id, join(dshHome, path))
  }
  return logs
}

/** Only dsh can read a log to its end. This finds a missing one, and the damage that keeps dsh from starting. */
export async function checkSessionLog(path: string | undefined): Promise<string | undefined> {
  if (path === undefined) return 'its session is missing'
  return (await hasHeader(path)) ? undefined : `its session is damaged (${path})`
}

export async function hasHeader(path: string): Promise<boolean> {
  await using file = await open(path)
  const { buffer, bytesRead } = await file.read(Buffer.alloc(8192))
  const start = buffer.subarray(0, bytesRead)
  try {
    const text = path.endsWith('.zstd')
      ? zstdDecompressSync(start, { finishFlush: constants.ZSTD_e_flush })
      : start
    return text.toString().startsWith('{"type":"session",')
  } catch {
    // What cannot be unpacked is no header.
    return false
  }
}
