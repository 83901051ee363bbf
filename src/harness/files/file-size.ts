import { stat } from 'node:fs/promises'

/** `undefined`: the file is missing, or cannot be reached. */
export async function sizeOfFile(location: string): Promise<number | undefined> {
  return (await stat(location).catch(() => undefined))?.size
}
