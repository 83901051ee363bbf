/** What the list shows for a choice of filters. */
import type { TaskState } from '../../../../machines/vocabulary.ts'
import type { TaskFilter, TaskRows } from '../../../operator/api.ts'
import type { PanelApi } from '../../wire.ts'

export const GROUPS = {
  waiting: ['input-required'],
  running: ['working'],
  queued: ['submitted'],
  finished: ['completed', 'failed', 'canceled', 'rejected'],
  failed: ['failed', 'rejected'],
} as const satisfies Record<string, readonly TaskState[]>

type Group = keyof typeof GROUPS

export interface Search {
  readonly group: Group | 'all'
  readonly door: TaskFilter['door']
  readonly caller: string
  readonly contextId: string
  readonly trail: readonly string[]
}

export interface Found {
  readonly sections: readonly (TaskRows & { readonly group: Group })[]
  readonly next: string | undefined
}

export const EVERYTHING: Search = { group: 'all', door: undefined, caller: '', contextId: '', trail: [] }

const OPEN_GROUPS = ['waiting', 'running', 'queued'] as const
const OPEN_ROWS = 10

/** Under `all`, open tasks head the first page, where no number of finished ones can bury them. */
export async function find(api: PanelApi, { group, door, caller, contextId, trail }: Search): Promise<Found> {
  const filter = { door, caller: caller.trim() || undefined, contextId: contextId.trim() || undefined }
  const section = async (name: Group, page: TaskFilter) => ({
    group: name,
    ...(await api.tasks({ ...filter, ...page, states: GROUPS[name] })),
  })
  const open = group === 'all' && trail.length === 0 ? OPEN_GROUPS : []
  const [paged, ...heads] = await Promise.all([
    section(group === 'all' ? 'finished' : group, { cursor: trail.at(-1) }),
    ...open.map((name) => section(name, { limit: OPEN_ROWS })),
  ])
  return { sections: withoutRepeats([...heads, { ...paged, next: undefined }]), next: paged.next }
}

/** A task that changes state between two of the requests is in both replies. Its latest row stays. */
function withoutRepeats(sections: Found['sections']): Found['sections'] {
  const rows = sections.flatMap(({ tasks }) => tasks).toSorted((a, b) => a.statusAt - b.statusAt)
  const latest = new Map(rows.map((row) => [row.id, row]))
  return sections.map((section) => ({
    ...section,
    tasks: section.tasks.filter((row) => latest.get(row.id) === row),
  }))
}
