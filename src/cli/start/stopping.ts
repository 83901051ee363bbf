import type { ChildProcess } from 'node:child_process'
import { socketAddress } from '../../operator/control-directory.ts'
import { remoteControl } from '../socket-client.ts'

/**
 * Returns the handler for stop signals. The first signal drains the node and then stops dsh. Another stops dsh
 * at once.
 */
export function drainThenStop(dsh: ChildProcess, home: string): () => void {
  let requests = 0
  return () => {
    if (++requests > 1) dsh.kill('SIGTERM')
    else void drain(home).then(() => dsh.killed || dsh.kill('SIGTERM'))
  }
}

async function drain(home: string): Promise<void> {
  console.error('Letting running tools finish. A second signal stops the node at once.')
  try {
    using socket = socketAddress(home)
    const { outcome } = await remoteControl(socket.path).drain({ withTimeout: true })
    if (outcome === 'timedOut')
      console.error('agent.drainTimeoutMs has passed, so the node stops regardless.')
  } catch {
    // A node that is not answering yet, or any more, has no turn to pause.
  }
}
