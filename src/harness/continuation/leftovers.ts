/**
 * dsh runs each shell command in a process group of its own, which outlives a `kill -9` of dsh. Such a command
 * is ended before its conversation runs again. It is found by the environment that it was given, in Linux's /proc.
 */
import { readdir, readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from '@deepseek-ai/cordis'
import { SessionId } from '@deepseek-ai/dsh-session'
import type { OpenRequest } from '../../runtime/ports/agents.ts'
import { rootOf } from '../current-task.ts'

/** `<dsh's process id>:<the conversation's session>`. dsh's own variable names a subagent's session instead. */
const OWNER = 'DSH_A2A_OWNER'
const POLL_MS = 20
/** A process that has been sent SIGKILL runs no more code, so one that is stuck in the kernel is not waited for. */
const MAX_POLLS = 100
/** The process has ended, or is another user's. */
const OUT_OF_REACH = new Set<unknown>(['ENOENT', 'ESRCH', 'EACCES', 'EPERM'])

export class Leftovers {
  readonly #ctx: Context
  /**
   * The sessions that had leftover processes when the plugin loaded. No other session needs a search. Unset if that search
   * failed.
   */
  readonly #suspects: Promise<Set<string> | undefined>

  constructor(ctx: Context) {
    this.#ctx = ctx
    this.#suspects = findLeftovers().then(
      (found) => new Set(found.values()),
      () => undefined,
    )
    ctx.inject(['shellEnv'], ({ shellEnv }) => {
      shellEnv.register({
        name: 'a2a-node',
        variables: { [OWNER]: { description: 'The dsh process and the session that started this command.' } },
        resolve: ({ agent }) => (agent ? { [OWNER]: `${process.pid}:${rootOf(ctx, agent).id}` } : {}),
      })
    })
  }

  /** Resolves to the number of processes that were ended. */
  async end({ binding: { sessionId }, wasInterrupted }: OpenRequest): Promise<number> {
    const suspects = await this.#suspects
    if (!wasInterrupted && suspects?.has(sessionId) === false) return 0
    const isLive = this.#ctx.agents.get(SessionId(sessionId)) !== undefined
    const ended = new Set<number>()
    // A process can fork between the search and the signal.
    for (let poll = 0; poll < MAX_POLLS; poll++) {
      const found = [...(await findLeftovers(!isLive))].filter(([, session]) => session === sessionId)
      if (found.length === 0) break
      for (const [pid] of found) ended.add(kill(pid))
      await sleep(POLL_MS)
    }
    suspects?.delete(sessionId)
    return ended.size
  }
}

/**
 * The session of each process that another dsh started. A terminal has only `DSH_SESSION_ID`, which does not say which
 * dsh started it, so terminals are left out for a session that is live in this one.
 */
async function findLeftovers(withTerminals = true): Promise<Map<number, string>> {
  const found = new Map<number, string>()
  if (process.platform !== 'linux') return found
  for (const pid of (await readdir('/proc')).map(Number).filter(Number.isInteger)) {
    const environment = await readFile(`/proc/${pid}/environ`, 'latin1').catch(ignoreOutOfReach)
    const valueOf = (name: string) => new RegExp(`(?:^|\0)${name}=([^\0]*)`).exec(environment ?? '')?.[1]
    const [, owner, session = withTerminals ? valueOf('DSH_SESSION_ID') : undefined] =
      /^(\d+):(.*)/.exec(valueOf(OWNER) ?? '') ?? []
    if (session && Number(owner) !== process.pid && pid !== process.pid) found.set(pid, session)
  }
  return found
}

/** Kills the process, and its group if it leads one. A child may have cleared its environment, and so not be found. */
function kill(pid: number): number {
  for (const target of [-pid, pid]) {
    try {
      process.kill(target, 'SIGKILL')
    } catch (error) {
      ignoreOutOfReach(error)
    }
  }
  return pid
}

function ignoreOutOfReach(error: unknown): undefined {
  if (!OUT_OF_REACH.has((error as NodeJS.ErrnoException).code)) throw error
}
