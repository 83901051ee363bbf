/** A page of the operator's list of tasks: the latest ones, the results of a search, or the queue. */
import { TaskId } from '../../machines/ids.ts'
import type { Task } from '../../machines/task.ts'
import type { TaskCursor } from '../journal/journal.ts'
import type { Core } from './core.ts'
import type { taskFilter } from './requests.ts'

type PageRequest = ReturnType<typeof taskFilter>

interface Page {
  readonly tasks: readonly Task[]
  readonly next?: TaskCursor
  readonly isIndexing?: boolean
}

export async function readTaskPage(core: Core, request: PageRequest): Promise<Page> {
  const { search: text, cursor, ...filter } = request
  const { overview, search } = core.journal
  if (filter.states.every((state) => state === 'submitted')) return readQueuePage(core, request)
  if (text === undefined) return overview.latest({ ...filter, after: cursor })

  const { ids, next, isIndexing } = await search.find({ ...filter, text, before: cursor?.statusAt })
  // A task can have changed its state since it was indexed.
  const tasks = (await overview.tasks(ids)).filter(({ state }) => filter.states.includes(state))
  return { tasks, next: cursorAt(next), isIndexing }
}

/** A task's place depends on every other open task, so the whole queue is ordered before it is filtered. */
async function readQueuePage(
  core: Core,
  { search: text, cursor, limit, ...filter }: PageRequest,
): Promise<Page> {
  const { overview, search } = core.journal
  const open = await overview.openTasks(filter)
  const found = text === undefined ? undefined : await search.find({ ...filter, text, limit: open.length })
  const wanted = new Set(found?.ids ?? open.filter(({ passesFilter }) => passesFilter).map(({ id }) => id))
  const queue = core.runOrder(open).filter((id) => wanted.has(id))
  const start = cursor?.statusAt ?? 0
  const end = start + limit
  return {
    tasks: await overview.tasks(queue.slice(start, end)),
    next: cursorAt(end < queue.length ? end : undefined),
    isIndexing: found?.isIndexing,
  }
}

/** A search and the queue have orders of their own, so their cursors hold a position in place of a time. */
function cursorAt(position: number | undefined): TaskCursor | undefined {
  return position === undefined ? undefined : { statusAt: position, taskId: TaskId('position') }
}
