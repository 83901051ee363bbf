/** What the list shows for a choice of filters. */
import type { TaskState } from '../../../../machines/vocabulary.ts'
import type { TaskFilter, TaskRows } from '../../../operator/api.ts'
import type { PanelApi } from '../../wire.ts'
import type { Translate } from '../locales/en.ts'
import { filterForCaller, withDoorUntranslated } from './describe.ts'

export const GROUPS = {
  waiting: ['input-required'],
  running: ['working'],
  queued: ['submitted'],
  finished: ['completed', 'failed', 'canceled', 'rejected'],
  completed: ['completed'],
  failed: ['failed', 'rejected'],
  canceled: ['canceled'],
} as const satisfies Record<string, readonly TaskState[]>

type Group = keyof typeof GROUPS

export interface Search {
  readonly group: Group | 'all'
  readonly text: string
  readonly door: TaskFilter['door']
  readonly caller: string
  readonly contextId: string
  readonly trail: readonly string[]
}

export interface Found {
  readonly sections: readonly (TaskRows & { readonly group: Group })[]
  readonly next: string | undefined
  readonly isIndexing: boolean
}

export const EVERYTHING: Search = {
  group: 'all',
  text: '',
  door: undefined,
  caller: '',
  contextId: '',
  trail: [],
}

const OPEN_GROUPS = ['waiting', 'running', 'queued'] as const
const OPEN_ROWS = 10

/** Under `all`, open tasks head the first page, where no number of finished ones can bury them. */
export async function find(api: PanelApi, t: Translate, search: Search): Promise<Found> {
  const { group, trail } = search
  const filter = filterFor(t, search)
  const section = async (name: Group, page: TaskFilter) => ({
    group: name,
    ...(await api.tasks({ ...filter, ...page, states: GROUPS[name] })),
  })
  const open = group === 'all' && trail.length === 0 ? OPEN_GROUPS : []
  const [paged, ...heads] = await Promise.all([
    section(group === 'all' ? 'finished' : group, { cursor: trail.at(-1) }),
    ...open.map((name) => section(name, { limit: OPEN_ROWS })),
  ])
  const sections = withoutRepeats([...heads, { ...paged, next: undefined }])
  return { sections, next: paged.next, isIndexing: sections.some(({ isIndexing }) => isIndexing) }
}

/** Both the search box and the caller's box take a caller as the list shows it. */
function filterFor(t: Translate, search: Search): TaskFilter {
  const [text, caller, contextId] = [search.text, search.caller, search.contextId].map(
    (each) => each.trim() || undefined,
  )
  const byCaller = caller === undefined ? undefined : filterForCaller(t, caller)
  return { door: search.door, contextId, ...byCaller, search: text && withDoorUntranslated(t, text) }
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
