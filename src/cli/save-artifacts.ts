/**
 * `--out`: saves a task's artifacts. The agent chose their names, so none may leave the directory or replace a
 * file.
 */
import { mkdir, open, type FileHandle } from 'node:fs/promises'
import { join, parse } from 'node:path'
import { invalid } from '../../machines/refusal.ts'
import type { Control } from '../operator/control.ts'
import { safeName } from '../workspaces/paths.ts'

/** Call this before sending the task, so that no work is wasted if the directory cannot be made. */
export async function prepareDirectory(directory: string): Promise<void> {
  await mkdir(directory, { recursive: true }).catch(({ code }: NodeJS.ErrnoException) => {
    throw invalid(`--out: cannot make the directory ${directory} (${code})`)
  })
}

/** Resolves to the paths of the files. */
export async function saveArtifacts(node: Control, taskId: string, directory: string): Promise<string[]> {
  const saved: string[] = []
  let file: FileHandle | undefined
  try {
    await node.download(
      { taskId },
      {
        async hear(piece) {
          if ('base64' in piece) return file?.appendFile(piece.base64, 'base64')
          await file?.close()
          const created = await create(directory, safeName(piece.filename) || 'artifact')
          file = created.file
          saved.push(created.path)
        },
      },
    )
  } finally {
    await file?.close()
  }
  return saved
}

async function create(directory: string, filename: string) {
  const { name, ext } = parse(filename)
  for (let copy = 1; ; copy++) {
    const path = join(directory, copy === 1 ? filename : `${name}-${copy}${ext}`)
    try {
      return { path, file: await open(path, 'ax') }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
    }
  }
}
