import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'

/**
 * Takes the data directory for this node, and returns the function that gives it up. The lock is
 * SQLite's own on an empty file: the operating system holds it, so it dies with its process.
 */
export function lockDirectory(directory: string): () => void {
  const file = new DatabaseSync(join(directory, 'lock'))
  try {
    file.exec('pragma journal_mode = memory; begin exclusive')
  } catch (error) {
    file.close()
    throw error
  }
  return () => file.close()
}
