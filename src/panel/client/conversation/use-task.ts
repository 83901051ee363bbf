/** Follows one task. Each poll asks only for the facts that are new. */
import { useMemo } from 'react'
import type { TaskRow } from '../../../operator/api.ts'
import type { ShownFact } from '../../../operator/inspection/api.ts'
import type { PanelApi } from '../../wire.ts'
import { useServices } from '../services.ts'
import { usePoll, type Polled } from '../use-poll.ts'

/** Often enough for a text to read as a stream. */
const POLL_MS = 400

export interface FollowedTask {
  readonly task: TaskRow
  readonly facts: readonly ShownFact[]
  readonly nextSeq: number
}

export function useTask(taskId: string): Polled<FollowedTask> {
  const { api } = useServices()
  const load = useMemo(() => {
    let known: FollowedTask | undefined
    return async () => (known = await catchUp(api, taskId, known))
  }, [api, taskId])
  return usePoll(load, POLL_MS)
}

async function catchUp(api: PanelApi, taskId: string, known?: FollowedTask): Promise<FollowedTask> {
  const afterSeq = known?.nextSeq ?? 0
  const fresh: ShownFact[] = []
  let page = { nextSeq: afterSeq, hasMore: true }
  while (page.hasMore) {
    const { facts, ...rest } = await api.taskFacts({ taskId, afterSeq: page.nextSeq })
    fresh.push(...facts)
    page = rest
  }
  const { nextSeq } = page
  if (!known) return { task: await api.taskRow({ taskId }), facts: fresh, nextSeq }
  if (fresh.length === 0) return { ...known, nextSeq }
  // The node folds all of a task's facts to make its row, which more text does not change.
  const isOnlyText = fresh.every(({ type }) => type === 'answerWritten')
  return {
    task: isOnlyText ? known.task : await api.taskRow({ taskId }),
    facts: [...known.facts.filter(({ seq }) => seq <= afterSeq), ...fresh],
    nextSeq,
  }
}
