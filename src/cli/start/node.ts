import { spawn } from 'node:child_process'
import type { Command } from 'commander'
import { join } from 'node:path'
import { exitCodeOf, spawnTethered } from './child.ts'
import { installOnce } from './install.ts'
import { manifest } from '../../common/package.ts'

const OLDEST_NODE = 24

/** On a Node that is too old, runs the whole command again on the tested one, and exits. */
export async function rerunOnSuitableNode(_program: Command, command: Command): Promise<void> {
  if (Number.parseInt(process.versions.node) >= OLDEST_NODE) return

  const node = manifest.devDependencies.node!
  const modules = await installOnce(`Node ${node}, since ${process.versions.node} is too old,`, {
    node,
  })
  const [executable, args] = [join(modules, 'node/bin/node'), process.argv.slice(1)]
  if (command.name() !== 'start')
    process.exit(await exitCodeOf(spawn(executable, args, { stdio: 'inherit' })))
  // `start` counts stop signals, so each must reach it only once: from us, and not also from the terminal.
  const launcher = spawnTethered(executable, args)
  process.exit(await exitCodeOf(launcher, () => launcher.kill('SIGTERM')))
}
