/**
 * Each file in `transcripts/` is a title, a setup and moves (`>`), with what was seen after each.
 * The moves are made again under every checker, and must show the same. To add one, write the title,
 * the `given` line and the moves, and run this file with `--update`.
 */
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { startWithPeer } from './peers/run.ts'
import { startCluster } from './replicas/run.ts'
import { Run } from './simulation/run.ts'

const directory = join(import.meta.dirname, 'transcripts')

for (const file of readdirSync(directory)) {
  const path = join(directory, file)
  const [head, ...steps] = readFileSync(path, 'utf8').split(/^> /m)

  test(head!.split('\n')[0]!, async () => {
    const start = file.startsWith('replica')
      ? startCluster
      : file.startsWith('ask-peer')
        ? startWithPeer
        : Run.start
    const run = await start(JSON.parse(/^given (.*)/m.exec(head!)![1]!))
    for (const step of steps) {
      const name = step.split('\n')[0]!
      await (run.makeNamed(name) ?? expect.fail(`"${name}" is not possible after:\n${run.transcript()}`))
    }
    await expect(`${head}${run.transcript()}\n`).toMatchFileSnapshot(path)
    await run.settle()
  })
}
