/** The single node's rules that hold among replicas too, and those that only replicas have. */
import { approvals } from '../checkers/approvals.ts'
import { must, type Checker } from '../checkers/checker.ts'
import { continuations } from '../checkers/continuations.ts'
import { drain } from '../checkers/drain.ts'
import { endings } from '../checkers/endings.ts'
import { erasure } from '../checkers/erasure.ts'
import { memory } from '../checkers/memory.ts'
import { messages } from '../checkers/messages.ts'
import { Model } from '../checkers/model.ts'
import { subscribers } from '../checkers/subscribers.ts'
import { conversationOf, type Event } from '../simulation/events.ts'
import { SIMULATED } from '../simulation/operations.ts'
import type { Cluster } from './cluster.ts'

export function checkersFor(world: Cluster): Checker[] {
  const model = new Model()
  const shared = [messages, endings, approvals, continuations, memory, erasure, subscribers].map((checker) =>
    checker(world, model),
  )
  const translated = shared.map((checker) => ({
    ...checker,
    on: (event: Event) => asOnOneNode(event).forEach((each) => checker.on?.(each)),
  }))
  return [...translated, ownership(world), drain(world), order(), settling(world, model), model]
}

/** Translates a cluster's event into the events that a checker for a single node understands. */
function asOnOneNode(event: Event): Event[] {
  const fault = { type: 'storeFailed', operation: 'lease', tookEffect: false, at: event.at } as const
  // A takeover, or a renewal that came too late, cuts a turn or a stream off as a failing store does.
  if (event.type === 'claimed' || isGivingUp(event)) return [fault]
  // A replica's start is not a restart: the other replicas' queue timeouts go on running.
  if (event.type === 'node' && event.change === 'started') return []
  // Sending each message twice turns off the single node's check of arrival order. `order` below checks it instead.
  if (event.type === 'sent') return [{ ...event, type: 'pushed' }, event]
  return [event]
}

export const isGivingUp = (event: Event) =>
  event.type === 'logged' && event.message.startsWith('could not renew')

/**
 * Only the replica that last claimed a conversation writes to it, and earlier owners have stopped their agents by then.
 */
function ownership(world: Cluster): Checker {
  const owners = new Map<string, string>()
  const agents = new Map<number, { node: string; conversation: string; isDisposing?: boolean }>()
  /** Replicas that were frozen could not stop their agents in time, so only the lease check stops their writes. */
  const wereFrozen = new Set<string>()
  let clockJumped = false

  return {
    on(event) {
      if (event.type === 'clockJumped') clockJumped = true
      if (event.type === 'replica' && event.change === 'frozen') wereFrozen.add(event.node)
      if (event.type === 'node' && event.change === 'crashed') {
        for (const [handle, { node }] of agents) if (node === event.node) agents.delete(handle)
      }
      if (event.type === 'claimed') owners.set(event.key, event.node)
      if (event.type === 'stored') {
        const author = world.store.authors.get(event.fact)
        must(author === owners.get(event.key), 'only the owner writes', event.conversation)
      }
      if (!('handle' in event)) return
      const agent = agents.get(event.handle)
      if (event.type === 'opened') agents.set(event.handle, { ...event })
      if (event.type === 'disposed') agents.delete(event.handle)
      if (event.type === 'disposing') {
        must(agent && !agent.isDisposing, 'an agent is disposed once', `agent ${event.handle}`)
        agent.isDisposing = true
      }
      if (event.type !== 'prompted' || clockJumped) return
      for (const [handle, { node, conversation, isDisposing }] of agents) {
        if (handle === event.handle || conversation !== event.conversation) continue
        must(isDisposing || wereFrozen.has(node), 'an owner stops its agent before its lease ends', node)
      }
    },
    whenSettled: () => must(agents.size === 0, 'every agent is disposed in the end'),
  }
}

/** Messages sent through one replica keep their order, unless their sender was told that one had failed. */
function order(): Checker {
  const sent = new Map<string, { node: string; place: number }>()
  const unordered = new Set<string>()
  const lastPlace = new Map<string, number>()
  return {
    on(event) {
      if (event.type === 'refused' || (event.type === 'sent' && (event.mayAnswer || sent.has(event.message))))
        unordered.add(event.message)
      if (event.type === 'sent' && !sent.has(event.message))
        sent.set(event.message, { node: event.node, place: sent.size })
      if (event.type !== 'stored' || event.fact.type !== 'taskAccepted' || unordered.has(event.task!)) return
      const { node, place } = sent.get(event.task!)!
      const line = `${conversationOf(event.task!)} ${node}`
      must(place > (lastPlace.get(line) ?? -1), 'tasks are queued as they arrive', event.task)
      lastPlace.set(line, place)
    },
  }
}

const EXPECTED = new RegExp(
  `${SIMULATED}|is damaged|shutting down|could not renew|or owns it|FOREIGN KEY|dsh has not finished|has not confirmed`,
)

function settling(world: Cluster, model: Model): Checker {
  return {
    on(event) {
      if (event.type !== 'logged' || event.error === undefined) return
      must(EXPECTED.test(event.error), `the runtime itself failed: ${event.error}`)
    },
    whenSettled() {
      for (const { name, phase } of model.tasks.values()) must(phase === 'ended', 'every task ends', name)
      for (const { name, runtime } of world.up) {
        const { problem, slotsInUse, openTasks, loadedConversations } = runtime.status()
        must(problem === undefined, 'every replica takes work again', name)
        must(slotsInUse + openTasks + loadedConversations === 0, 'an idle replica holds nothing', name)
      }
    },
    whenStopped() {
      must(world.up.length === 0, 'an idle replica unloads at once')
      for (const { name } of world.nodes)
        must(world.time.timersOf(name) === 0, 'unloading leaves no timer', name)
    },
  }
}
