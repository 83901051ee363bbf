/**
 * Ends the work of callers whom the settings no longer allow. A node judges only callers that its own settings once
 * named, which it notes in its home. So a replica that has yet to hear of a new client leaves that client alone.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../../machines/refusal.ts'
import type { Task } from '../../machines/task.ts'
import { OPEN_STATES, type Access } from '../../machines/vocabulary.ts'
import { nameOfAgent, type AgentId } from '../common/agents.ts'
import type { Clock } from '../common/clock.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import { allows, entryOf, highest, rosterOf, type Roster } from '../common/roster.ts'
import type { Config } from '../config/config.ts'
import type { Settings } from '../config/settings.ts'
import type { DeliveryKey, Journal, TaskCursor } from '../journal/journal.ts'
import { offlineRuntime } from '../runtime/offline.ts'
import type { Runtime } from '../runtime/runtime.ts'
import { callerIn, isOfRemovedAgent, reachIn, reachKey } from './agent-reach.ts'
import { noteRoster, readRoster } from './control-directory.ts'
import type { Core } from './core.ts'

const PAGE_SIZE = 100
/**
 * The wait before a retry, and before the second sweep, which finds any task that was being stored during the
 * first.
 */
const PAUSE_MS = 1000
/** The roster's entry for all who call through the hub. No client's id begins with a space. */
const HUB = ' hub'
const UNFINISHED = 'could not yet end the work of revoked callers'

/** What a sweep acts on: a running node, or a journal that has yet to be recovered. */
interface SweepTarget extends Pick<Core, 'journal'> {
  cancel(task: Task): Promise<Task>
  withdraw(key: DeliveryKey): Promise<void>
}

/**
 * Sweeps a lone node's journal before recovery, so that no task or webhook of a caller who was removed
 * meanwhile runs.
 */
export async function revokeAtStart(journal: Journal, config: Config, clock: Clock, log: Log): Promise<void> {
  const runtime = offlineRuntime(journal, clock, log)
  const work: SweepTarget = {
    journal,
    cancel: (task) => runtime.cancel(task, 'node'),
    withdraw: (key: DeliveryKey) => journal.deliveries.remove(key),
  }
  // What fails here is tried again once the node runs, and must not keep it from starting.
  await sweep(work, config, log).catch((error: unknown) =>
    log.warn(UNFINISHED, { error: describeError(error) }),
  )
}

/** Sweeps a running node whenever its settings take a caller's access away. */
export function keepRevoking(runtime: Runtime, settings: Settings, log: Log): { close(): void } {
  const { config } = settings
  const withdraw = (key: DeliveryKey) => runtime.deliveries.withdraw(key)

  async function revoke(signal: AbortSignal): Promise<void> {
    // A caller stays in the note until its work has ended, so that a crash cannot make the node forget it.
    noteRoster(config.dshHome, merge(readRoster(config.dshHome), namedIn(config)))
    const work = () => ({
      journal: runtime.journal,
      cancel: (task: Task) => runtime.cancel(task, 'node'),
      withdraw,
    })
    if (lossesIn(config).length === 0) return noteRoster(config.dshHome, namedIn(config))
    await sweep(work(), config, log)
    await sleep(PAUSE_MS, undefined, { signal })
    await sweep(work(), config, log)
    if (!signal.aborted) noteRoster(config.dshHome, namedIn(config))
  }

  async function untilRevoked(signal: AbortSignal): Promise<void> {
    for (
      let reported: string | undefined;
      !signal.aborted;
      await sleep(PAUSE_MS, undefined, { ref: false })
    ) {
      if (['recovering', 'refusing'].includes(runtime.status().state)) continue
      const problem = await revoke(signal).then(() => undefined, describeError)
      if (problem === undefined || signal.aborted) return
      if (problem !== reported) log.warn(UNFINISHED, { error: problem })
      reported = problem
    }
  }

  const close = settings.follow(
    (now) => [allowedIn(now), namedIn(now)],
    () => {
      const superseded = new AbortController()
      void untilRevoked(superseded.signal)
      return () => superseded.abort()
    },
  )
  return { close }
}

function allowedIn(config: Config): Roster {
  return new Map([...rosterOf(config.auth), ...reachIn(config), [HUB, config.hub.access]])
}

/**
 * The callers to note. The generated token's holder owns the node, and is left out: its tasks must go on when the
 * first client takes the token's place.
 */
function namedIn(config: Config): Roster {
  return config.generatedTokenFile === undefined ? allowedIn(config) : new Map([[HUB, config.hub.access]])
}

function merge(noted: Roster, named: Roster): Roster {
  const raised = [...named].map(([id, access]) => [id, highest([access, noted.get(id) ?? access])] as const)
  return new Map([...noted, ...raised])
}

/** The noted callers that the settings have since removed, or given less access. */
function lossesIn(config: Config): string[] {
  const roster = allowedIn(config)
  return [...readRoster(config.dshHome)].flatMap(([id, access]) =>
    allows(roster, id, access) || isOfRemovedAgent(id, config) ? [] : id,
  )
}

async function sweep(work: SweepTarget, config: Config, log: Log): Promise<void> {
  const losses = new Set(lossesIn(config))
  if (losses.size === 0) return
  const roster = allowedIn(config)
  const isRevoked = (id: string, access: Access, agent: AgentId) =>
    (losses.has(entryOf(id)) && !allows(roster, id, access)) ||
    losses.has(reachKey(entryOf(id), nameOfAgent(agent)))

  // Webhooks go first, so that a caller who has been removed is not even told of the cancellations.
  const webhooks = (await work.journal.deliveries.pending('push')).filter(
    ({ target: { callerId, agent } }) =>
      typeof callerId === 'string' && isRevoked(callerId, 'workspace', agent as AgentId),
  )
  for (const { channel, taskId, id } of webhooks) await work.withdraw({ channel, taskId, id })

  // Queued tasks go before running ones, since each task that ends would let a queued one start.
  const outcomes: PromiseSettledResult<Task>[] = []
  for (const state of OPEN_STATES) {
    let after: TaskCursor | undefined
    do {
      const page = await work.journal.overview.latest({
        states: [state],
        after,
        limit: PAGE_SIZE,
      })
      const revoked = page.tasks.filter(
        ({ caller: { door, id, access, agent } }) =>
          door !== 'operator' && isRevoked(door === 'hub' ? HUB : id, access, agent),
      )
      // One at a time: a journal that has no runtime does not order the writes to a conversation.
      for (const task of revoked) outcomes.push(...(await Promise.allSettled([work.cancel(task)])))
      after = page.next
    } while (after)
  }
  const tasks = outcomes.filter(({ status }) => status === 'fulfilled').length
  if (tasks + webhooks.length > 0)
    log.info('ended the work of revoked callers', {
      callers: [...new Set(losses.values().map(callerIn))],
      tasks,
      webhooks: webhooks.length,
    })
  for (const outcome of outcomes) {
    if (outcome.status === 'rejected' && !hasEnded(outcome.reason)) throw outcome.reason
  }
}

function hasEnded(error: unknown): boolean {
  return error instanceof Refusal && error.reason === 'wrongState'
}
