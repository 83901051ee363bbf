/**
 * Predicts the order in which the queued tasks will start, by playing them through a copy of the slots. It assumes that
 * running tasks end in the order in which they began, and that no question is answered before all other work is done.
 */
import type { TaskId } from '../../../machines/ids.ts'
import { callerOfOwner } from '../../../machines/vocabulary.ts'
import type { OpenTaskRow } from '../../journal/open-tasks.ts'
import { Slots, type SlotRequest } from './slots.ts'

/** `open` must have each conversation's tasks in the order of their acceptance. */
export function predictRunOrder(open: readonly OpenTaskRow[], actual: Slots): TaskId[] {
  const working = open.filter(({ state }) => state === 'working')
  // Other replicas have slots too, and a stopped node has none.
  const slots = new Slots(Math.max(actual.limit, working.length, 1), actual.limitOf)
  const conversations = [...Map.groupBy(open, ({ conversation }) => conversation).values()]
  const nextOf = new Map(
    conversations.flatMap((tasks) => tasks.map((task, n) => [task, tasks[n + 1]] as const)),
  )
  const started = new Map<OpenTaskRow, SlotRequest>()

  function ask(task: OpenTaskRow): void {
    const request: SlotRequest = {
      taskId: task.id,
      caller: callerOfOwner(task.owner),
      hasRun: false,
      grant: () => started.set(task, request),
    }
    slots.request(request)
  }

  // This node's slots know which task asked first. The order on other replicas is unknown, so their tasks go by id.
  const places = new Map(actual.lineUp.map((id, place) => [id, place]))
  const placeOf = ({ id, state }: OpenTaskRow) => places.get(id) ?? (state === 'working' ? -1 : places.size)
  const { ready = [], asking = [] } = Object.groupBy(
    conversations
      .map((tasks) => tasks[0]!)
      .toSorted((a, b) => placeOf(a) - placeOf(b) || (a.id < b.id ? -1 : 1)),
    ({ state }) => (state === 'input-required' ? 'asking' : 'ready'),
  )
  for (const heads of [ready, asking]) {
    heads.forEach(ask)
    // A map's iterator also visits the entries that are added meanwhile.
    for (const [task, request] of started) {
      slots.release(request)
      const next = nextOf.get(task)
      if (next && nextOf.delete(task)) ask(next)
    }
  }
  return [...started.keys()].filter(({ state }) => state === 'submitted').map(({ id }) => id)
}
