/** The command line, as an operator runs it beside a node. */
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { packageRoot } from '../../src/common/package.ts'
import { timeMs } from './measure.ts'

const PROGRAM = join(packageRoot, 'lib/src/cli/main.js')

/** Resolves to the milliseconds that the command took, and rejects if it fails. */
export const cli = ({ home }: { home: string }, ...args: string[]) =>
  timeMs(() => {
    const run = promisify(execFile)(process.execPath, [PROGRAM, ...args, '--home', home])
    // `send` would wait for piped text.
    run.child.stdin!.end()
    return run
  })
