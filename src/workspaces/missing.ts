import { access } from 'node:fs/promises'

/** A `catch` handler that turns a missing file into `undefined`, and rethrows any other error. */
export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error
}

/** Unlike `existsSync`, this rejects if it cannot tell, instead of reporting the path as missing. */
export async function exists(path: string): Promise<boolean> {
  return (await access(path).then(() => true, unlessMissing)) ?? false
}
