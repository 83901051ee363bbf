/**
 * Callers take turns at the slots, and a caller over its share gives one up. Time spent behind such a caller, or in a
 * drain, never counts towards a task's queue timeout.
 */
import { principalOf } from '../../../machines/vocabulary.ts'
import type { Event } from '../simulation/events.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

const HOLDS = /waitingForAgent|running/
const WAITS = /waitingForSlot|reclaiming/

export function fairness(world: World, model: Model): Checker {
  const callers = new Map<string, string>()
  const states = new Map<string, string>()
  /** Each conversation's task state, if nothing is under way and the states show exactly who has a slot. */
  let known: Map<string, string> | undefined
  let lastKnown: typeof known
  let isDraining = false
  /** For each task, how long it has waited during a drain or behind a caller over its share. */
  const excusedMs = new Map<string, number>()
  const mustGiveWay = new Set<string>()
  const mustGoOn = new Set<string>()
  /** For each caller that waits with no slot, the callers that have been given one since it began to wait. */
  const passedBy = new Map<string, Set<string>>()

  const count = (caller: string, pattern: RegExp) =>
    [...states].filter(([conversation, state]) => callers.get(conversation) === caller && pattern.test(state))
      .length
  const waiters = () =>
    [...new Set(callers.values())].filter(
      (caller) => count(caller, WAITS) > 0 && count(caller, HOLDS) < world.limitOf(caller),
    )
  const isFarAhead = (holder: string, waiter: string) => count(holder, HOLDS) > count(waiter, HOLDS) + 1
  const isOwed = (caller: string) =>
    waiters().includes(caller) && [...callers.values()].some((holder) => isFarAhead(holder, caller))

  function excuse(ms: number) {
    for (const [conversation, [task]] of model.queues) {
      const isExcused = isDraining || (known && isOwed(callers.get(conversation)!))
      if (task && isExcused) excusedMs.set(task.name, (excusedMs.get(task.name) ?? 0) + ms)
    }
  }

  function onStored({ fact, conversation, task = '', at }: Extract<Event, { type: 'stored' }>) {
    if (fact.type === 'taskAccepted') callers.set(conversation, principalOf(fact.caller))
    passedBy.delete(callers.get(conversation)!)
    if (fact.type === 'turnPaused') {
      must(!mustGoOn.has(task), 'a caller within its share keeps its slot', task)
      mustGiveWay.delete(task)
    }
    if (fact.type === 'timeWorked') mustGiveWay.delete(task)
    if (fact.type === 'taskEnded' && fact.state === 'rejected') {
      const waitedMs = at - model.task(task).since - (excusedMs.get(task) ?? 0)
      must(
        waitedMs >= world.settings.queueTimeoutMs!,
        'only a fair wait counts towards the queue timeout',
        task,
      )
    }
  }

  function checkTurns(before: Map<string, string>) {
    const given = [...states].filter(
      ([name, state]) => HOLDS.test(state) && !HOLDS.test(before.get(name) ?? ''),
    )
    for (const [conversation] of given) {
      const caller = callers.get(conversation)!
      must(count(caller, HOLDS) <= world.limitOf(caller), "a caller's own limit holds", conversation)
      for (const [waiter, others] of passedBy) {
        if (count(waiter, HOLDS) > 0 || count(waiter, WAITS) === 0) continue
        must(!others.has(caller), `it is the turn of ${waiter}`, conversation)
        others.add(caller)
      }
    }
  }

  return {
    on(event) {
      if (event.type === 'timePassed') excuse(event.ms)
      if (event.type === 'stored') onStored(event)
      if (event.type === 'opening') passedBy.delete(callers.get(event.conversation)!)
      if (
        (event.type === 'checkpointReached' || event.type === 'stepReached') &&
        known?.get(event.conversation) === 'working.running' &&
        !isDraining
      ) {
        const isOver = waiters().some((waiter) => isFarAhead(callers.get(event.conversation)!, waiter))
        ;(isOver ? mustGiveWay : mustGoOn).add(event.task)
      }
      if (event.type === 'checkpointPassed' || event.type === 'stepPassed') {
        must(!mustGiveWay.has(event.task), 'a caller over its share gives way at its next step', event.task)
        mustGoOn.delete(event.task)
      }
      // The turn has lost its slot, or is over, for some other reason.
      if (
        /^(stopAsked|turnEnded|peerCalled|approvalAsked|chatReached)$/.test(event.type) &&
        'task' in event
      ) {
        mustGiveWay.delete(event.task!)
        mustGoOn.delete(event.task!)
      }
      if (/^(node|drain|storeFailed|storeBroke|disposing|limitChanged)$/.test(event.type)) {
        for (const expected of [mustGiveWay, mustGoOn, passedBy]) expected.clear()
        lastKnown = undefined
      }
      if (event.type === 'drain') isDraining = event.change !== 'cancelled'
      if (event.type === 'node' && event.change === 'started') {
        isDraining = false
        states.clear()
      }
      if (event.type === 'machine') states.set(event.conversation, event.task)
      if (event.type !== 'stepStored') known = undefined
    },

    whenQuiet() {
      const { node, operations } = world
      const isExact =
        node.phase === 'started' &&
        operations.waitingOf(node.name).length === 0 &&
        ![...states.values()].includes('terminal')
      known = isExact ? new Map(states) : undefined
      if (known && lastKnown) checkTurns(lastKnown)
      lastKnown = known
      const empty = known ? waiters().filter((caller) => count(caller, HOLDS) === 0) : []
      for (const caller of passedBy.keys()) if (!empty.includes(caller)) passedBy.delete(caller)
      for (const caller of empty) passedBy.set(caller, passedBy.get(caller) ?? new Set())
      const isFull = node.runtime.status().slotsInUse === world.settings.maxConcurrentTasks
      must(
        !known || isFull || waiters().length === 0,
        'no task waits beside a free slot that its caller may use',
      )
    },
  }
}
