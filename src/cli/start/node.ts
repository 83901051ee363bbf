import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { exitCodeOf } from './child.ts'
import { installOnce } from './install.ts'
import { manifest } from '../../common/package.ts'

const OLDEST_NODE = 24

/** On a Node that is too old, runs the whole command again on the tested one, and exits. */
export async function rerunOnSuitableNode(): Promise<void> {
  if (Number.parseInt(process.versions.node) >= OLDEST_NODE) return

  const node = manifest.devDependencies.node!
  const modules = await installOnce(`Node ${node}, since ${process.versions.node} is too old,`, {
    node,
  })
  const child = spawn(join(modules, 'node/bin/node'), process.argv.slice(1), { stdio: 'inherit' })
  process.exit(await exitCodeOf(child))
}
