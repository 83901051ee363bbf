/** `forget` and `store.conversationRetentionDays`: which conversations to erase. The conversation machine does it. */
import { setTimeout as sleep } from 'node:timers/promises'
import type { ConversationKey } from '../../machines/ids.ts'
import { Refusal } from '../../machines/refusal.ts'
import { callerOfOwner, type Party } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import type { Log } from '../common/log.ts'
import type { FoundConversation } from '../journal/conversation-scan.ts'
import type { Core } from './core.ts'
import type { ConversationRow } from './repairs.ts'
import * as requests from './requests.ts'

/** An agent that dsh never closes holds its erasure up for good, and must not hold up the others. */
const PATIENCE_MS = 600_000

export interface ErasureSummary {
  readonly erased: readonly string[]
  readonly unfinished: readonly { readonly conversationKey: string; readonly problem: string }[]
}

export interface Erasures {
  /** Every conversation that a caller began, erased or not. */
  conversationsOf(request: { caller: string }): Promise<(ConversationRow & { readonly isErased: boolean })[]>
  /** The conversations of one request share one scrub of the database. */
  forget(request: { conversationKeys: readonly string[] }): Promise<ErasureSummary>
  /** Removes the directories that a caller's conversations shared. Refused unless all of those are erased. */
  forgetDirectories(request: { caller: string }): Promise<void>
}

export function createErasures(core: Core, log: Log): Erasures {
  const ofCaller = (request: unknown) => core.journal.scan.ofCaller(requests.callerRequest(request).caller)
  return {
    async conversationsOf(request) {
      return (await ofCaller(request)).map((found) => ({
        conversationKey: found.key,
        contextId: found.contextId,
        caller: callerOfOwner(found.owner!),
        isErased: isErased(found),
      }))
    },
    async forget(request) {
      const orders = requests.forgetRequest(request).conversationKeys.map((key) => ({ key }))
      return eraseAll(core, orders, 'cli', log)
    },
    async forgetDirectories(request) {
      const conversations = await ofCaller(request)
      if (!conversations.every(isErased)) {
        throw new Refusal(
          'wrongState',
          'the caller has sent more meanwhile. Take its access away, and try again',
        )
      }
      for (const owner of new Set(conversations.map((found) => found.owner))) {
        await core.removeDirectoryOf(callerOfOwner(owner!))
      }
    },
  }
}

/** Resolves to how many were erased. One that gets a message meanwhile is left alone. */
export async function eraseIdleSince(
  core: Core,
  time: number,
  now: number,
  log: Log,
  signal: AbortSignal,
): Promise<number> {
  let count = 0
  const due: Order[] = []
  async function eraseDue(): Promise<void> {
    signal.throwIfAborted()
    count += (await eraseAll(core, due.splice(0, requests.MAX_ERASURES_AT_ONCE), 'node', log)).erased.length
  }
  for await (const idle of core.journal.scan.idleSince(time, now)) {
    due.push(
      ...idle.filter((found) => !isErased(found)).map(({ key, version }) => ({ key, ifVersion: version })),
    )
    while (due.length >= requests.MAX_ERASURES_AT_ONCE) await eraseDue()
  }
  await eraseDue()
  return count
}

interface Order {
  readonly key: ConversationKey
  readonly ifVersion?: number
}

async function eraseAll(core: Core, orders: readonly Order[], by: Party, log: Log): Promise<ErasureSummary> {
  const erased: string[] = []
  const problems = new Map(orders.map(({ key }) => [key, 'the erasure is still under way']))
  const erasures = orders.map(async ({ key, ifVersion }) => {
    try {
      await core.erase(key, { by, ifVersion })
      log.info('a conversation was erased', { conversation: key, by })
      erased.push(key)
      problems.delete(key)
    } catch (error) {
      problems.set(key, describeError(error))
    }
  })
  const patience = new AbortController()
  await Promise.race([
    Promise.all(erasures),
    sleep(PATIENCE_MS, undefined, { signal: patience.signal, ref: false }),
  ])
  patience.abort()
  return {
    erased,
    unfinished: Array.from(problems, ([conversationKey, problem]) => ({ conversationKey, problem })),
  }
}

/** A task that was sent after an erasure is stored like any other, although it fails. */
function isErased({ erasure, version }: FoundConversation): boolean {
  return erasure?.erasedSeq === version
}
