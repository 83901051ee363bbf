/** `drain`: makes a node safe to stop, or with `--cancel` sets it working again. */
import { Refusal } from '../../machines/refusal.ts'
import type { Draining } from '../operator/draining.ts'
import { connect } from './connect.ts'
import { EXIT, print, remark, type CommonOptions } from './output.ts'

export async function drain(options: CommonOptions & { cancel?: boolean }): Promise<number> {
  await using connection = await connect(options, options.cancel ? 'node' : 'journal')
  if (options.cancel) {
    print(options, await connection.node.cancelDrain(), ['The node is no longer draining.'])
  } else if (connection.isRunning) {
    remark('Letting running tools finish. The drain goes on if this command is stopped.')
    const [{ outcome }] = await Promise.all([connection.node.drain({}), explainDelay(connection.node)])
    if (outcome === 'cancelled') throw new Error('the drain was cancelled')
    if (outcome === 'stopped') throw new Refusal('unavailable', 'the node stopped before it had drained')
    print(options, { outcome }, ['The node has drained, and can be stopped.'])
  } else print(options, { outcome: 'stopped' }, ['The node is not running.'])
  return EXIT.ok
}

/** Says what the drain is still waiting for once `agent.drainTimeoutMs` has passed. */
async function explainDelay(node: Draining): Promise<void> {
  const { blockers } = await node.drain({ withTimeout: true })
  for (const { taskId, waitsFor } of blockers) remark(`Task ${taskId} still waits for ${waitsFor}.`)
}
