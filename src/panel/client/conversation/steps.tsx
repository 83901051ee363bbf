/** The agent's tool calls, to-do lists and background jobs, a line each. */
import { useState } from 'react'
import { formatCount } from '../format.ts'
import { useServices } from '../services.ts'
import { Byline } from './byline.tsx'
import type { Step, ToolEntry } from './entries.ts'
import { spellHidden } from './text.tsx'

const SHOWN_AT_FIRST = 10
const TODO_MARKS = { pending: '○', in_progress: '◐', completed: '●' }

/** Of a long run only the latest are shown at first, below a count of the others. */
export function Steps({ steps, isWorking }: { steps: readonly Step[]; isWorking: boolean }) {
  const { t } = useServices()
  const [showsAll, setShowsAll] = useState(false)
  const folded = showsAll || steps.length <= SHOWN_AT_FIRST + 1 ? 0 : steps.length - SHOWN_AT_FIRST
  return (
    <>
      {folded > 0 && (
        <button type="button" className="text-button" onClick={() => setShowsAll(true)}>
          {t('steps.earlier', { count: formatCount(t, folded) })}
        </button>
      )}
      <ol>
        {steps.slice(folded).map((step) => (
          <li key={step.seq}>
            <StepLine step={step} isWorking={isWorking} />
          </li>
        ))}
      </ol>
    </>
  )
}

function StepLine({ step, isWorking }: { step: Step; isWorking: boolean }) {
  const { t } = useServices()
  if (step.type === 'tool') return <ToolLine call={step} isWorking={isWorking} />
  if (step.type === 'jobs') {
    const jobs = step.jobs.map(({ summary }) => summary).join('; ')
    return <Byline at={step.at}>{jobs ? t('steps.jobs', { jobs }) : t('steps.noJobs')}</Byline>
  }
  const done = step.todos.filter(({ status }) => status === 'completed').length
  return (
    <details>
      <summary>{t('steps.todos', { done, total: step.todos.length })}</summary>
      <ul>
        {step.todos.map(({ content, status }, index) => (
          <li key={index}>
            <span role="img" aria-label={t(`todo.${status}`)}>
              {TODO_MARKS[status]}
            </span>{' '}
            {content}
          </li>
        ))}
      </ul>
    </details>
  )
}

function ToolLine({
  call: { at, name, summary, status },
  isWorking,
}: {
  call: ToolEntry
  isWorking: boolean
}) {
  const { t } = useServices()
  // An open call of a task that waits for approval is held back, and has not begun to run.
  const outcome = status === 'open' ? (isWorking ? 'running' : 'waiting') : status
  const note = outcome && outcome !== 'succeeded' && (
    <span className={outcome === 'failed' ? 'problem' : undefined}>{t(`call.${outcome}`)}</span>
  )
  return (
    <Byline at={at} action={note}>
      <span className="tool">
        <strong>{name}</strong> {summary && <code>{spellHidden(summary)}</code>}
      </span>
    </Byline>
  )
}
