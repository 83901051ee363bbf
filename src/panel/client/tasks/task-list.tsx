import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useCallback, useRef, useState } from 'react'
import type { Status, TaskRow } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { Pager } from '../ui/pager.tsx'
import { LoadProblem } from '../ui/problem.tsx'
import { usePoll } from '../use-poll.ts'
import { Filters } from './filters.tsx'
import { EVERYTHING, find, type Search } from './search.ts'
import { TaskLine } from './task-line.tsx'

const COLUMNS = ['state', 'title', 'caller', 'conversation', 'accepted', 'elapsed', 'actions'] as const

export function TaskList({
  counts,
  onChoose,
}: {
  counts: Status['tasks']
  onChoose: (task: TaskRow) => void
}) {
  const { api, t } = useServices()
  const [search, setSearch] = useState(EVERYTHING)
  const { value: found, error } = usePoll(useCallback(() => find(api, t, search), [api, t, search]))
  const list = useRef<HTMLElement>(null)
  const narrow = (changes: Partial<Search>) => setSearch((last) => ({ ...last, ...changes, trail: [] }))

  function turn(trail: Search['trail']) {
    setSearch({ ...search, trail })
    list.current?.scrollIntoView()
  }

  const rows = found?.sections.flatMap(({ group, tasks, next }) => [
    ...tasks.map((task) => <TaskLine key={task.id} task={task} onChoose={() => onChoose(task)} />),
    next && (
      <MoreRow
        key={group}
        label={t('list.more', { group: t(`group.${group}`) })}
        onClick={() => narrow({ group })}
      />
    ),
  ])
  return (
    <section ref={list} className="tasks">
      <Filters search={search} counts={counts} onChange={narrow} />
      <LoadProblem error={error} />
      {found?.isIndexing && (
        <p className="muted" role="status">
          {t('list.indexing')}
        </p>
      )}
      <table aria-label={t('tab.tasks')}>
        <thead>
          <tr>
            {COLUMNS.map((column) => (
              <th key={column} className={`of-${column}`}>
                {t(`task.${column}`)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{rows}</tbody>
      </table>
      {found?.sections.every(({ tasks }) => tasks.length === 0) && (
        <p className="nothing">{t('list.noMatch')}</p>
      )}
      <Pager trail={search.trail} next={found?.next} onTurn={turn} />
    </section>
  )
}

/** It has a cell in each column, because one cell that spanned them would bring back those that a narrow window hides. */
function MoreRow({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <tr className="more">
      {COLUMNS.map((column) => (
        <td key={column} className={`of-${column}`}>
          {column === 'title' && (
            <Button size="sm" onClick={onClick}>
              {label}
            </Button>
          )}
        </td>
      ))}
    </tr>
  )
}
