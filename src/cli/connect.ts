/** Reaches the node of a dsh home: through its socket if it runs, and else by taking its journal's lock. */
import { setTimeout as sleep } from 'node:timers/promises'
import { Refusal } from '../../machines/refusal.ts'
import { checkSessionLog, findSessionLogs } from '../harness/compat/stored-files.ts'
import { defaultDataDirectory } from '../config/config.ts'
import { createEraser } from '../harness/footprint.ts'
import { stoppedDsh } from '../harness/compat/erase-stopped.ts'
import type { Journal } from '../journal/journal.ts'
import { openJournal } from '../journal/open.ts'
import { ActivityTally } from '../operator/activity.ts'
import { socketAddress } from '../operator/control-directory.ts'
import { createControl, type Control } from '../operator/control.ts'
import type { HostControl } from '../operator/host-control.ts'
import { createLog } from '../operator/log.ts'
import { createOperator, type Doors } from '../operator/operator.ts'
import type { Sessions } from '../operator/repairs.ts'
import { isAnswering } from '../operator/socket.ts'
import { notRunning, offlineRuntime } from '../runtime/offline.ts'
import { systemClock as clock } from '../common/clock.ts'
import { Secrets } from '../common/secrets.ts'
import { hasRun, homeOf, storeOf } from './home.ts'
import type { CommonOptions } from './output.ts'
import { remoteControl } from './socket-client.ts'
import { manifest } from '../common/package.ts'

/**
 * The journal's lock is retried for 5 s. Another command holds it only briefly, and a starting node soon opens
 * its socket.
 */
const LOCK_ATTEMPTS = 25
const LOCK_RETRY_MS = 200
const SQLITE_BUSY = 5

const CLOSED = { status: () => ({ state: 'off' }) as const }
const CLOSED_DOORS: Doors = { a2a: CLOSED, hub: CLOSED }

export interface OperatorConnection extends AsyncDisposable {
  readonly node: Control
  readonly isRunning: boolean
  /** Present only if the node is running. */
  readonly host?: HostControl
}

/** What a command needs: a running node, an existing journal, or nothing, in which case a journal is created. */
type Need = 'node' | 'journal' | 'nothing'

export async function connect(options: CommonOptions, need: Need = 'journal'): Promise<OperatorConnection> {
  const dshHome = homeOf(options)
  for (let attempt = 1; ; attempt++) {
    const running = await connectToRunning(dshHome)
    if (running) return running
    if (need === 'node') throw notRunning()
    if (need === 'journal' && !(await hasRun(dshHome))) {
      throw new Refusal(
        'unavailable',
        `no node has run in ${dshHome}. Start one, or name its home with --home`,
      )
    }
    try {
      const location = storeOf(dshHome)
      return onJournal(await openJournal(location), dshHome, location.dataDirectory)
    } catch (error) {
      const isLocked = (error as { cause?: { errcode?: number } }).cause?.errcode === SQLITE_BUSY
      if (!isLocked || attempt === LOCK_ATTEMPTS) throw error
      await sleep(LOCK_RETRY_MS)
    }
  }
}

async function connectToRunning(dshHome: string): Promise<OperatorConnection | undefined> {
  await using opened = new AsyncDisposableStack()
  const { path } = opened.use(socketAddress(dshHome))
  if (!(await isAnswering(path))) return undefined
  const kept = opened.move()
  const node = remoteControl(path)
  return { node, host: node, isRunning: true, [Symbol.asyncDispose]: () => kept.disposeAsync() }
}

export function onJournal(
  journal: Journal,
  dshHome: string,
  dataDirectory = defaultDataDirectory(dshHome),
): OperatorConnection {
  const log = createLog({ secrets: new Secrets(), bufferSize: 1, write() {} })
  const sharedSessions = () => journal.sharedSessions
  const eraser = createEraser({ dshHome, dataDirectory, sharedSessions }, stoppedDsh(dshHome))
  const core = offlineRuntime(journal, clock, log, eraser)
  let logs: Promise<Map<string, string>> | undefined
  const logOf = async (sessionId: string) => (await (logs ??= findSessionLogs(dshHome))).get(sessionId)
  const sessions: Sessions = {
    place: async () => undefined,
    // Replicas keep their sessions in the database, where only dsh can read them.
    check: async ({ sessionId }) => (journal.cluster ? undefined : checkSessionLog(await logOf(sessionId))),
  }
  const versions = { version: manifest.version }
  const operator = createOperator({
    by: 'cli',
    core,
    doors: CLOSED_DOORS,
    activity: new ActivityTally(),
    log,
    clock,
    versions,
  })
  return {
    node: createControl(operator, core, sessions, log),
    isRunning: false,
    [Symbol.asyncDispose]: () => journal.close(),
  }
}
