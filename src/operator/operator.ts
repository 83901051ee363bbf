/** The operator's interface, over a node's core and whatever its doors say about themselves. */
import { nanoid } from 'nanoid'
import { invalid, Refusal } from '../../machines/refusal.ts'
import type { Task } from '../../machines/task.ts'
import { TASK_STATES } from '../../machines/vocabulary.ts'
import type { Clock } from '../common/clock.ts'
import type { Door } from '../runtime/ports/door.ts'
import type { ActivityTally } from './activity.ts'
import type { DoorStatuses, LogEntry, Operator, Status } from './api.ts'
import { OPERATOR, type Core } from './core.ts'
import * as requests from './requests.ts'
import { readTaskPage } from './task-pages.ts'
import { findTask, taskContent, taskRows } from './task-views.ts'
import { readTimeline } from './timeline.ts'

/** Each door, under the name that its status has in the node's. */
export type Doors = { readonly [Name in keyof DoorStatuses]: Pick<Door<DoorStatuses[Name]>, 'status'> }

export interface OperatorOptions {
  /** Who the journal says has answered or cancelled. */
  readonly by: 'panel' | 'cli'
  readonly core: Core
  readonly doors: Doors
  readonly activity: ActivityTally
  readonly settingsProblems?: () => readonly string[]
  readonly agents?: () => Status['agents']
  readonly isReplica?: boolean
  readonly log: { recent(): LogEntry[] }
  readonly clock: Clock
  readonly versions: Pick<Status, 'version' | 'dshVersion'>
}

export function createOperator(options: OperatorOptions): Operator {
  const { by, core, doors, log, clock } = options
  const startedAt = clock.now()
  const status = () => readStatus(options, startedAt)

  async function rowOf(task: Task) {
    const [row] = await taskRows(core.journal, [task], clock.now())
    return row!
  }

  return {
    status,
    async tasks(filter) {
      const { tasks, next, isIndexing } = await readTaskPage(core, requests.taskFilter(filter))
      const rows = await taskRows(core.journal, tasks, clock.now())
      return { tasks: rows, next: requests.encodeCursor(next), isIndexing }
    },
    async task(request) {
      const task = await findTask(core.journal, requests.taskRequest(request).taskId)
      return { ...(await rowOf(task)), ...(await taskContent(core.journal, task)) }
    },
    async cancel(request) {
      const task = await findTask(core.journal, requests.taskRequest(request).taskId)
      return rowOf(await core.cancel(task, by))
    },
    async answer(request) {
      const { taskId, text, answers, requestId, messageId = nanoid() } = requests.answerRequest(request)
      const parts = [...(answers ? [{ data: { answers } }] : []), ...(text ? [{ text }] : [])]
      if (parts.length === 0) throw invalid('give text or answers')
      const task = await findTask(core.journal, taskId)
      const message = { messageId, parts }
      return rowOf((await core.answer({ caller: OPERATOR, task, message, requestId, by })).task)
    },
    async timeline(request) {
      const { conversationKey, cursor } = requests.timelineRequest(request)
      return readTimeline(core, conversationKey, clock.now(), cursor)
    },
    async logs(filter) {
      const { level, afterSeq } = requests.logFilter(filter)
      const levels = requests.LOG_LEVELS.slice(requests.LOG_LEVELS.indexOf(level))
      return log.recent().filter((entry) => entry.seq > afterSeq && levels.includes(entry.level))
    },
    async reconnect() {
      const { state, problem = `the hub door is ${state}` } = doors.hub.status()
      if (['off', 'misconfigured', 'waiting', 'closed'].includes(state))
        throw new Refusal('wrongState', problem)
      core.hub.reconnect()
      return status()
    },
  }
}

async function readStatus(options: OperatorOptions, startedAt: number): Promise<Status> {
  const { core, doors, activity, clock, versions } = options
  const { openTasks, loadedConversations, ...node } = core.status()
  const tasks = Object.fromEntries(TASK_STATES.map((state) => [state, 0]))
  try {
    for (const { state, total } of await core.journal.overview.countByState()) tasks[state] = total
  } catch (error) {
    // The status is needed most when the journal cannot be read.
    node.problem ??= (error as Error).message
  }
  const now = clock.now()
  return {
    now,
    startedAt,
    ...versions,
    ...node,
    settingsProblems: options.settingsProblems?.() ?? [],
    agents: options.agents?.(),
    isReplica: options.isReplica,
    a2a: doors.a2a.status(),
    hub: doors.hub.status(),
    tasks: tasks as Status['tasks'],
    activity: activity.samples(startedAt, now),
  }
}
