/**
 * Lets a CLI command on a stopped replica put a question to the running ones. Only a member can receive their answers.
 */
import type { Clock } from '../../common/clock.ts'
import type { Log } from '../../common/log.ts'
import type { Journal } from '../../journal/journal.ts'
import { OpenTasks } from '../admission/open-tasks.ts'
import { Feed } from '../feed.ts'
import type { Ownership } from './ownership.ts'
import { Replica } from './replica.ts'

const LEASE_MS = 15_000

const nothing = () => {}

/** For each question, the command joins the cluster as a draining replica, which is given no work, and then leaves. */
export function surveyAsGuest(journal: Journal, clock: Clock, log: Log): Ownership['survey'] {
  return (name, answer, timeoutMs) => async (question) => {
    if ((await journal.cluster?.sweep())?.length === 0) return []
    const guest = new Replica({
      leaseMs: LEASE_MS,
      clock,
      log,
      feed: new Feed(log),
      openTasks: new OpenTasks(() => 0),
    })
    const ask = guest.survey(name, answer, timeoutMs)
    guest.stopClaiming()
    const stayingOpen = { ...journal, close: async () => {} }
    const joined = await guest.join(stayingOpen, { vacancy: nothing, lapsed: nothing, rejoined: nothing })
    try {
      return await ask(question)
    } finally {
      await joined.close()
    }
  }
}
