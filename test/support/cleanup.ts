/** Ends what a test started: with that test, or with its file if it was started in `beforeAll`. */
import { mkdtempSync, realpathSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, onTestFinished, TestRunner } from 'vitest'

type Cleanup = () => any

const atEndOfFile: Cleanup[] = []

afterAll(async () => {
  for (const cleanup of atEndOfFile.splice(0).toReversed()) await cleanup()
})

/** Registers a clean-up. They run in reverse order. */
export function cleanUp(cleanup: Cleanup) {
  if (TestRunner.getCurrentTest()) onTestFinished(cleanup)
  else atEndOfFile.push(cleanup)
}

/** A new empty directory outside the checkout. */
export function temporaryDirectory() {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'a2a-node-test-')))
  cleanUp(() => rm(directory, { recursive: true, force: true, maxRetries: 5 }))
  return directory
}
