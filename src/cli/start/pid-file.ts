import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** Keeps the launcher's process id in the home until it is disposed, so that a script can signal the node. */
export function writePidFile(home: string): Disposable {
  const path = join(home, 'a2a-node.pid')
  writeFileSync(path, `${process.pid}\n`)
  return { [Symbol.dispose]: () => rmSync(path, { force: true }) }
}
