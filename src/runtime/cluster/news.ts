/** What replicas tell each other by `NOTIFY`. Each notice only says where to look, and a poll looks there too. */
import type { TaskId } from '../../../machines/ids.ts'
import type { Feed } from '../feed.ts'
import { chore } from './chore.ts'
import type { Term } from './term.ts'

/** A notice holds 8,000 bytes. */
const MAX_TASKS_PER_NOTICE = 200

interface News {
  readonly mailFor?: string
  /** These tasks have new facts. */
  readonly tasks?: readonly TaskId[]
  readonly hasLeft?: boolean
}

export type Notice = News & { readonly from: string }

export function announce(term: Term, news: News): Promise<void> {
  // A lost notice costs time and nothing else.
  return term.cluster.notices.send(JSON.stringify({ from: term.id, ...news })).catch(() => {})
}

/** Names the tasks whose facts are stored here, many to a notice. Returns the function that stops it. */
export function announceFacts(feed: Feed, term: Term): () => void {
  const changed = new Set<TaskId>()
  async function flush(): Promise<void> {
    while (changed.size > 0 && !term.isOver) {
      const tasks = changed.values().take(MAX_TASKS_PER_NOTICE).toArray()
      for (const taskId of tasks) changed.delete(taskId)
      await announce(term, { tasks })
    }
  }
  // `announce` never rejects.
  const flushSoon = chore(flush, () => {})
  return feed.onFact((fact) => {
    if ('taskId' in fact) changed.add(fact.taskId)
    flushSoon()
  })
}
