import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { quote } from '../../src/operator/first-command.ts'
import { openStore } from '../operator/support.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { startPostgres } from '../support/postgres.ts'
import { CLI, NODE_COMPILE_CACHE, runProgram } from '../support/program.ts'

const CLEAR_LINE = '\r\u001b[K'

/** Runs the command with `--json`, its standard output in a file, and its standard error on a terminal. */
async function onTerminal(home: string, args: string[], env = {}) {
  const file = join(temporaryDirectory(), 'stdout')
  const command = `${[process.execPath, CLI, ...args, '--json'].map(quote).join(' ')} > ${quote(file)}`
  const program = runProgram('script', ['--quiet', '--command', command, '/dev/null'], {
    env: { DSH_HOME: home, NODE_COMPILE_CACHE, ...env },
  })
  await program.exited
  expect(program.stdout.endsWith(CLEAR_LINE), program.stdout).toBe(true)
  return { shown: program.stdout, result: JSON.parse(readFileSync(file, 'utf8')) }
}

test('long commands show their steps on a terminal, clear them, and print the same result', async () => {
  const { home, addTask, close } = await openStore()
  for (let n = 0; n < 40; n++) await addTask()
  await close()
  const [backup, restored] = [temporaryDirectory(), temporaryDirectory()]
  const url = await (await startPostgres()).createDatabase()

  expect(await onTerminal(home, ['doctor'])).toMatchObject({
    shown: expect.stringMatching(/Checking the store….*Checking conversations: 0…/s),
    result: { isRunning: false },
  })
  expect(await onTerminal(home, ['backup', backup])).toMatchObject({
    shown: expect.stringMatching(/Copying the journal….*Checking conversations/s),
    result: { directory: backup },
  })
  expect(await onTerminal(restored, ['restore', backup])).toMatchObject({
    shown: expect.stringMatching(/Copying the journal….*Checking the journal…/s),
    result: { ended: [] },
  })
  expect(await onTerminal(home, ['forget', '--caller', 'alice', '--yes'])).toMatchObject({
    shown: expect.stringContaining('Erasing conversations: 0 of 40…'),
    result: { unfinished: [] },
  })
  expect(await onTerminal(home, ['move'], { A2A_NODE_STORE_SECRET_URL: url })).toMatchObject({
    shown: expect.stringMatching(/Copying the table facts: \d+ of \d+….*Verifying the table facts/s),
    result: { rows: { conversations: 40 } },
  })
})
