/** Learns from its control socket how a node's start has ended. */
import { setTimeout as sleep } from 'node:timers/promises'
import { socketAddress } from '../../operator/control-directory.ts'
import type { Status } from '../../operator/api.ts'
import type { Launch } from '../../operator/host-control.ts'
import { remoteControl } from '../socket-client.ts'

const POLL_MS = 50

/** Only a node whose parts have all started has a status. Rejects once `signal` aborts. */
export async function awaitLaunch(home: string, signal: AbortSignal): Promise<Launch & { status?: Status }> {
  using socket = socketAddress(home)
  const node = remoteControl(socket.path)
  for (;;) {
    try {
      const launch = await node.launch()
      return launch.failures.length > 0 ? launch : { ...launch, status: await node.status() }
    } catch {
      // The socket is not open yet, or a save is reloading the node.
      await sleep(POLL_MS, undefined, { signal })
    }
  }
}
