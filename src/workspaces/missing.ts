import { access } from 'node:fs/promises'

/** For `catch`: a file that is not there gives `undefined`, and any other error goes on. */
export function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error
}

/** Unlike `existsSync`, it does not take a failure to look for an absence. */
export async function exists(path: string): Promise<boolean> {
  return (await access(path).then(() => true, unlessMissing)) ?? false
}
