/** `backup`: a directory laid out like a dsh home, so that restoring it is a plain copy. */
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { chmod, cp, mkdir, readdir, rm } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { invalid, Refusal } from '../../machines/refusal.ts'
import { isUnknown } from '../../machines/vocabulary.ts'
import { defaultDataDirectory } from '../config/config.ts'
import { contains, realLocation } from '../workspaces/paths.ts'
import { isDraft, SESSION_DIRECTORIES } from '../harness/sessions/stored-files.ts'
import { noteId, readNotedId } from '../journal/identity-note.ts'
import { openJournal } from '../journal/open.ts'
import { copyJournal } from '../journal/sqlite/file.ts'
import { connect, onJournal } from './connect.ts'
import { checkAllBindings } from './doctor.ts'
import { homeOf, storeOf } from './home.ts'
import { counted, EXIT, print, type CommonOptions } from './output.ts'

export async function backup(path: string, options: CommonOptions): Promise<number> {
  const home = homeOf(options)
  const directory = resolve(path)
  await using connection = await connect(options)
  const { problem } = await connection.node.status()
  if (problem) throw new Refusal('unavailable', problem)

  await prepare(directory, home)
  try {
    await copy(home, directory)
  } catch (error) {
    // Half a backup must not pass for a whole one.
    for (const entry of await readdir(directory)) await rm(join(directory, entry), { recursive: true })
    throw error
  }

  const incomplete = storeOf(home).store.url === null ? await withoutSession(directory) : []
  print(options, { directory, incomplete }, [
    `Backed up to ${directory}`,
    ...(incomplete.length > 0
      ? [`It lacks the session of ${counted(incomplete.length, 'conversation')}:`]
      : []),
    ...incomplete.map(({ conversationKey, problem }) => `  ${conversationKey}: ${problem}`),
  ])
  return incomplete.length > 0 ? EXIT.failed : EXIT.ok
}

async function prepare(directory: string, home: string): Promise<void> {
  const sources = SESSION_DIRECTORIES.map((name) => realLocation(join(home, name)))
  if (sources.some((source) => contains(source, realLocation(directory)))) {
    throw invalid(`${directory} lies inside what is to be copied`)
  }
  if (existsSync(directory) && (await readdir(directory).catch(() => undefined))?.length !== 0) {
    throw invalid(`${directory} exists, and is not an empty directory`)
  }
  await mkdir(directory, { recursive: true })
  await chmod(directory, 0o700)
}

/** Sessions only grow, so those copied after the journal hold all that it has recorded of them. */
async function copy(home: string, directory: string): Promise<void> {
  const { dataDirectory, store } = storeOf(home)
  const data = defaultDataDirectory(directory)
  await mkdir(data, { mode: 0o700 })
  if (store.url === null) copyJournal(dataDirectory, data)
  else await dumpPostgres(store.url, join(directory, 'journal.pgdump'))

  await copyIfPresent(join(dataDirectory, 'token'), join(data, 'token'))
  for (const name of SESSION_DIRECTORIES) await copyIfPresent(join(home, name), join(directory, name))
  const id = await readNotedId(home)
  if (id !== undefined) await noteId(directory, id)
}

async function copyIfPresent(from: string, to: string): Promise<void> {
  const filter = (path: string) => path === from || !isDraft(path)
  if (existsSync(from)) await cp(from, to, { recursive: true, dereference: true, filter })
}

async function dumpPostgres(secretUrl: string, file: string): Promise<void> {
  const url = new URL(secretUrl)
  // Anyone can read a program's arguments, so the password goes in its environment.
  const password = url.searchParams.get('password') ?? decodeURIComponent(url.password)
  const env = { ...process.env, ...(password && { PGPASSWORD: password }) }
  url.password = ''
  if (url.searchParams.has('password')) url.searchParams.delete('password')
  const args = ['--format=custom', '--no-owner', '--no-password', `--file=${file}`, `--dbname=${url.href}`]
  await promisify(execFile)('pg_dump', args, { env }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'ENOENT'
      ? new Error('the journal is in PostgreSQL, so pg_dump must be on PATH')
      : error
  })
}

/** Opens the copy, as a restored node would, and looks for each conversation's session in it. */
async function withoutSession(dshHome: string) {
  await using copied = onJournal(
    await openJournal({ dshHome, dataDirectory: defaultDataDirectory(dshHome) }),
    dshHome,
  )
  const { broken } = await checkAllBindings(copied.node)
  return broken.filter(({ binding }) => binding && !isUnknown(binding))
}
