/** Connects the peer port to a running node. */
import type { TaskId } from '../../machines/ids.ts'
import { describeError } from '../common/errors.ts'
import type { Node } from '../runtime/node.ts'
import { Peers, type PeersOptions } from './peers.ts'

export type PeersNode = Pick<Node, 'peerConversations' | 'tasks' | 'conversation' | 'feed'>

export function openPeers(node: PeersNode, options: Omit<PeersOptions, 'store'>) {
  const peers = new Peers({ ...options, store: node.peerConversations })

  async function cancelFor(taskId: TaskId): Promise<void> {
    const task = await node.tasks.get(taskId)
    const conversation = task && (await node.conversation(task.conversationKey))
    if (conversation?.binding) await peers.cancelFor(conversation.binding.sessionId, taskId)
  }

  // A running call is stopped by its own signal. This handles a task that is canceled between two calls.
  const stopListening = node.feed.onFact((fact) => {
    if (fact.type !== 'taskEnded' || fact.state !== 'canceled' || options.settings.peers.length === 0) return
    cancelFor(fact.taskId).catch((error: unknown) => {
      options.log.warn("could not cancel a task's work at its peers", { error: describeError(error) })
    })
  })

  return {
    port: peers,
    close() {
      stopListening()
      return peers.close()
    },
  }
}
