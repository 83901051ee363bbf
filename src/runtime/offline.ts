/**
 * The runtime without agents, for commands on a journal that no node has open. The same machines decide and the
 * same loop commits. But no conversation is told to recover, so no task starts, times out or fails on the way.
 */
import { Refusal } from '../../machines/refusal.ts'
import type { Clock } from '../common/clock.ts'
import type { Log } from '../common/log.ts'
import { Secrets } from '../common/secrets.ts'
import type { Journal } from '../journal/journal.ts'
import { surveyAsGuest } from './cluster/guest.ts'
import { SINGLE_NODE, type Ownership } from './cluster/ownership.ts'
import type { Eraser } from './ports/agents.ts'
import { Runtime, type RuntimeSettings } from './runtime.ts'

/** An offline runtime takes no messages and runs no timers, so it never reads these limits. */
const NO_WORK: RuntimeSettings = {
  maxConcurrentTasks: 0,
  maxLiveAgents: 0,
  maxQueuedTasksPerCaller: 0,
  maxQueuedTasksPerConversation: 0,
  queueTimeoutMs: 0,
  turnTimeoutMs: 0,
  inputTimeoutMs: 0,
  idleTtlMs: 0,
  drainTimeoutMs: 0,
}

export function notRunning(): Refusal {
  return new Refusal('unavailable', 'the node is not running. Start it with: dsh-a2a-node start')
}

/** The result needs no start or stop, and the caller still closes the journal. Only erasures need `eraser`. */
export function offlineRuntime(journal: Journal, clock: Clock, log: Log, eraser?: Eraser): Runtime {
  const refuse = () => Promise.reject(notRunning())
  return new Runtime({
    settings: NO_WORK,
    openJournal: refuse,
    agents: {
      checkAgent() {},
      place: refuse,
      locate: refuse,
      open: refuse,
      findFootprint: refuse,
      removeFootprint: refuse,
      removeDirectoryOf: refuse,
      ...eraser,
    },
    clock,
    log,
    secrets: new Secrets(),
    offline: { journal, ownership: whileUnowned(journal, clock, log) },
  })
}

/**
 * Refuses a command for a conversation that a replica holds, since a write behind its back would make it give up its
 * turn.
 */
function whileUnowned(journal: Journal, clock: Clock, log: Log): Ownership {
  const { cluster } = journal
  if (!cluster) return SINGLE_NODE
  return {
    ...SINGLE_NODE,
    survey: surveyAsGuest(journal, clock, log),
    route: (_name, serve) => async (subject, request) => {
      await cluster.sweep()
      if ((await cluster.leasesOn([subject])).length === 0) return serve(subject, request)
      throw new Refusal(
        'unavailable',
        'a replica is working on the conversation. Run this command beside a running replica',
      )
    },
  }
}
