import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { openJournal } from '../../src/journal/open.ts'
import { temporaryDirectory } from '../support/cleanup.ts'

test("reading the journal's files in the node's process does not let another program remove its log", async () => {
  const dataDirectory = temporaryDirectory()
  const file = join(dataDirectory, 'journal.sqlite')
  const journal = await openJournal({ dataDirectory, dshHome: temporaryDirectory() })
  for (const name of readdirSync(dataDirectory)) readFileSync(join(dataDirectory, name))

  const look =
    "const db = new (require('node:sqlite').DatabaseSync)(process.argv[1]); db.exec('select * from journal'); db.close()"
  execFileSync(process.execPath, ['-e', look, file])

  expect(existsSync(`${file}-wal`)).toBe(true)
  await journal.close()
  expect(existsSync(`${file}-wal`)).toBe(false)
})
