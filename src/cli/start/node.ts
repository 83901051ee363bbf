import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { exitCodeOf } from './child.ts'
import { installOnce } from './install.ts'
import { manifest } from './package.ts'

/** On a Node that is too old for dsh, runs the whole command again on the tested one, and exits. */
export async function rerunOnSuitableNode(): Promise<void> {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
  if (major >= 24 || (major === 22 && minor >= 19)) return

  const node = manifest.devDependencies.node!
  const modules = await installOnce(`Node ${node}, since dsh cannot run on ${process.versions.node},`, {
    node,
  })
  const child = spawn(join(modules, 'node/bin/node'), process.argv.slice(1), { stdio: 'inherit' })
  process.exit(await exitCodeOf(child))
}
