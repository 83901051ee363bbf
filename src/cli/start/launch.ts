/** Waits for the node to start, and asks its control socket how the start went. */
import { writeFileSync } from 'node:fs'
import { dirname, extname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { socketAddress } from '../../operator/control-directory.ts'
import type { Status } from '../../operator/api.ts'
import type { Launch } from '../../operator/host-control.ts'
import { remoteControl } from '../socket-client.ts'

const POLL_MS = 50
/** The socket opens before dsh finishes loading. If it is still closed 5 s later, the node has not loaded at all. */
const MAX_POLLS_ONCE_LOADED = 100

const REPORTER = new URL(`../../harness/compat/launch-report${extname(import.meta.url)}`, import.meta.url)

interface Launching {
  readonly home: string
  readonly settingsFile: string
  readonly dshLoaded: Promise<unknown>
}

/** Writes the patch that has dsh say when it has loaded, and returns its path. */
export function writeLaunchPatch(profileDirectory: string): string {
  const path = join(profileDirectory, 'launch.patch.json')
  writeFileSync(path, JSON.stringify([{ insert: [{ id: 'launch-report', name: fileURLToPath(REPORTER) }] }]))
  return path
}

/** `status` is present only if every part of the node started. Rejects once `signal` aborts. */
export async function awaitLaunch(
  { home, settingsFile, dshLoaded }: Launching,
  signal: AbortSignal,
): Promise<Launch & { status?: Status }> {
  using socket = socketAddress(home)
  const node = remoteControl(socket.path)
  let pollsLeft = Infinity
  void dshLoaded.then(() => (pollsLeft = MAX_POLLS_ONCE_LOADED))
  while (pollsLeft-- > 0) {
    try {
      const launch = await node.launch()
      return launch.failures.length > 0 ? launch : { ...launch, status: await node.status() }
    } catch {
      // The socket is not open yet, or a save is reloading the node.
      await sleep(POLL_MS, undefined, { signal })
    }
  }
  const failure =
    'dsh has started, but the node has not loaded in it. Unless a line above says why, check that ' +
    `${settingsFile} does not disable the row a2a-node, and that ` +
    `${join(dirname(settingsFile), 'package.json')} lists dsh-a2a-node among its bundles.`
  return { failures: [failure] }
}
