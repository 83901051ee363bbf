/** All that happened in one task, in order. An open request for input is answered in its place. */
import { memo } from 'react'
import { isTerminal } from '../../../../machines/vocabulary.ts'
import type { TaskRow } from '../../../operator/api.ts'
import { translateCause } from '../causes.ts'
import { useServices } from '../services.ts'
import { callerOf, stepOf } from '../tasks/describe.ts'
import { CopyButton } from '../ui/copy-button.tsx'
import { State } from '../ui/state.tsx'
import { Byline } from './byline.tsx'
import type { Entry, Milestone, TextEntry } from './entries.ts'
import { Markdown } from './markdown.tsx'
import { Parts } from './parts.tsx'
import { RequestCard } from './request-card.tsx'
import { Steps } from './steps.tsx'
import { TaskLink } from './task-link.tsx'
import { Code, LongText, PlainText } from './text.tsx'
import { useFollowing } from './use-following.ts'

export const Timeline = memo(function Timeline({
  task,
  entries,
}: {
  task: TaskRow
  entries: readonly Entry[]
}) {
  const { t } = useServices()
  const isOpen = !isTerminal(task.state)
  const end = useFollowing(entries, isOpen)
  return (
    <section className="timeline" aria-label={t('timeline.title')} tabIndex={0}>
      <ol>
        {entries
          .filter((entry) => entry.type !== 'text' || entry.text.trim() !== '')
          .map((entry) => (
            <li key={entry.seq} data-type={entry.type}>
              <EntryContent task={task} entry={entry} />
            </li>
          ))}
      </ol>
      {isOpen && !task.question && (
        <p className="now muted">
          <State state={task.state} /> {stepOf(t, task)}
        </p>
      )}
      <div ref={end} className="end" />
    </section>
  )
})

function EntryContent({ task, entry }: { task: TaskRow; entry: Entry }) {
  const { t } = useServices()
  switch (entry.type) {
    case 'messageReceived':
      return (
        <>
          <Byline at={entry.at}>{callerOf(t, task)}</Byline>
          <div className="bubble">
            <Parts taskId={task.id} of={entry} />
          </div>
        </>
      )
    case 'artifactPublished':
      return (
        <>
          <Byline at={entry.at}>{t('timeline.published', { name: entry.name })}</Byline>
          {entry.description && <PlainText text={entry.description} />}
          <Parts taskId={task.id} of={entry} />
        </>
      )
    case 'text':
      return <AgentText entry={entry} />
    case 'request':
      return <RequestCard task={task} entry={entry} />
    case 'steps':
      return <Steps steps={entry.steps} isWorking={task.state === 'working'} />
    default:
      return <MilestoneLine task={task} milestone={entry} />
  }
}

function AgentText({ entry: { at, text, isJson } }: { entry: TextEntry }) {
  const { t } = useServices()
  return (
    <>
      <Byline at={at} action={!isJson && <CopyButton text={text} />}>
        {t('timeline.agent')}
      </Byline>
      {isJson ? (
        <Code text={text} />
      ) : (
        <LongText text={text}>{(shown) => <Markdown text={shown} />}</LongText>
      )}
    </>
  )
}

function MilestoneLine({ task, milestone }: { task: TaskRow; milestone: Milestone }) {
  const { t } = useServices()
  if (milestone.type === 'ended') {
    return (
      <>
        <Byline at={milestone.at}>
          <State state={milestone.state} />{' '}
          {milestone.by && t(`by.${milestone.by}`, { caller: callerOf(t, task) })}
        </Byline>
        {task.failure && <p className="plain problem">{translateCause(t, task.failure.message)}</p>}
      </>
    )
  }
  return (
    <Byline at={milestone.at}>
      {t(`timeline.${milestone.type}`)}{' '}
      {milestone.type === 'held' && (
        <TaskLink taskId={milestone.byTaskId}>{t('timeline.openHolder')}</TaskLink>
      )}
    </Byline>
  )
}
