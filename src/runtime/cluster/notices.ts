/**
 * What replicas tell each other by PostgreSQL's `NOTIFY`. A notice is only a hint, and polling makes up for a lost one.
 */
import { z } from 'zod'
import type { TaskId } from '../../../machines/ids.ts'
import type { Feed } from '../feed.ts'
import { coalesce } from './coalesce.ts'
import type { Incarnation } from './incarnation.ts'

/** PostgreSQL limits a notice to 8,000 bytes. */
const MAX_TASKS_PER_NOTICE = 200

const noticeSchema = z.object({
  from: z.string(),
  /** The id of a replica that has a new message in its inbox. */
  mailFor: z.string().optional(),
  /** These tasks have new facts. */
  tasks: z.array(z.custom<TaskId>((id) => typeof id === 'string')).optional(),
  /** The sender is draining, and has left work without an owner. */
  hasReleased: z.boolean().optional(),
  /** The sender's slots are all taken, and tasks wait there. */
  hasBacklog: z.boolean().optional(),
  hasLeft: z.boolean().optional(),
})

export type Notice = z.infer<typeof noticeSchema>

export function parseNotice(text: string): Notice | undefined {
  try {
    return noticeSchema.parse(JSON.parse(text))
  } catch {
    // Any user of the database can send a notice, and this one did not come from a replica.
    return undefined
  }
}

/** Never rejects: a lost notice costs time and nothing else. */
export function announce({ id, cluster }: Incarnation, notice: Omit<Notice, 'from'>): Promise<void> {
  return cluster.notices.send(JSON.stringify({ from: id, ...notice })).catch(() => {})
}

/** Tells the other replicas which tasks have new facts here, many to a notice. Returns the function that stops that. */
export function announceFacts(feed: Feed, incarnation: Incarnation): () => void {
  const changed = new Set<TaskId>()
  async function flush(): Promise<void> {
    while (changed.size > 0 && !incarnation.isOver) {
      const tasks = changed.values().take(MAX_TASKS_PER_NOTICE).toArray()
      for (const taskId of tasks) changed.delete(taskId)
      await announce(incarnation, { tasks })
    }
  }
  const flushSoon = coalesce(flush, () => {})
  return feed.onFact((fact) => {
    if ('taskId' in fact) changed.add(fact.taskId)
    flushSoon()
  })
}
