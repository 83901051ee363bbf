/**
 * Preloaded by `spawnTethered`. It kills the child's process group if the launcher dies, so that no node is
 * left behind.
 */
import { isMainThread } from 'node:worker_threads'

if (isMainThread) {
  // The script's own child processes would otherwise inherit the flag that loads this file.
  process.execArgv = process.execArgv.filter((flag) => !flag.endsWith(import.meta.url))
  process.once('disconnect', () => process.kill(-process.pid, 'SIGKILL'))
  process.channel?.unref()
}
