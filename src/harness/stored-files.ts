/** dsh's files as they lie in its home, for the commands that run without dsh. */
import { glob, open } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'

/** What a session needs in order to be resumed elsewhere: its log, and the images that the log refers to. */
export const SESSION_DIRECTORIES = ['sessions', 'attachments']

/** Whether dsh is still writing this file or directory under another name, so that it may vanish. */
export function isDraft(path: string): boolean {
  return /(?:^|\.)tmp$/.test(basename(path))
}

/** How a compressed log and a plain one begin. */
const LOG_STARTS = ['28b52ffd', Buffer.from('{"ty').toString('hex')]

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
  await using file = await open(path)
  const { buffer } = await file.read(Buffer.alloc(4))
  return LOG_STARTS.includes(buffer.toString('hex')) ? undefined : `its session is damaged (${path})`
}
