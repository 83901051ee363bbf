/** One task in full: its timeline, beside its details, its conversation and the state diagrams. */
import { Button, IconChevronLeftOutline14 } from '@deepseek-ai/dsh-client-ui-primitives'
import { useEffect, useMemo } from 'react'
import { isTerminal } from '../../../../machines/vocabulary.ts'
import type { TaskRow } from '../../../operator/api.ts'
import { Unreachable } from '../api.ts'
import { formatDuration } from '../format.ts'
import { useServices } from '../services.ts'
import { CancelButton } from '../tasks/cancel-button.tsx'
import { titleOf } from '../tasks/describe.ts'
import { SessionButton } from '../tasks/session-button.tsx'
import { LoadProblem } from '../ui/problem.tsx'
import { State } from '../ui/state.tsx'
import { Conversation } from './conversation.tsx'
import { entriesOf } from './entries.ts'
import { SupervisorDiagram } from './machine.tsx'
import { TaskDetails } from './task-details.tsx'
import { Timeline } from './timeline.tsx'
import { useTask, type FollowedTask } from './use-task.ts'

interface Props {
  /** Give it as the `key` too, so that nothing of one task stays in view for the next. */
  readonly taskId: string
  /** The node's clock. */
  readonly now: number | undefined
  readonly onBack: () => void
}

export function TaskView({ taskId, now = 0, onBack }: Props) {
  const { t } = useServices()
  const { value, error } = useTask(taskId)
  // A task that the node no longer has may have been erased, so it does not stay in view.
  const followed = error && !(error instanceof Unreachable) ? undefined : value
  useEscape(onBack)
  return (
    <section className="task-view" aria-label={t('task.title')}>
      <header>
        <Button
          size="sm"
          variant="outline"
          icon={<IconChevronLeftOutline14 />}
          aria-label={t('back')}
          title={t('back')}
          autoFocus
          onClick={onBack}
        />
        {followed && <Heading task={followed.task} now={now} />}
        <LoadProblem error={error} />
      </header>
      {followed && <Columns {...followed} />}
    </section>
  )
}

function Heading({ task, now }: { task: TaskRow; now: number }) {
  const { t } = useServices()
  const elapsedMs = isTerminal(task.state) ? task.elapsedMs : Math.max(task.elapsedMs, now - task.createdAt)
  return (
    <>
      <State state={task.state} />
      <span className="elapsed muted">{formatDuration(t, elapsedMs)}</span>
      <h3 className="clipped">{titleOf(t, task)}</h3>
      <div className="actions">
        <CancelButton task={task} />
        <SessionButton task={task} />
      </div>
    </>
  )
}

function Columns({ task, facts }: FollowedTask) {
  const entries = useMemo(() => entriesOf(facts), [facts])
  return (
    <div className="columns">
      <Timeline task={task} entries={entries} />
      <div className="side">
        <TaskDetails task={task} entries={entries} />
        <Conversation task={task} />
        <SupervisorDiagram />
      </div>
    </div>
  )
}

/** Takes Escape from the dialog. It listens on the document, since an answered form leaves nothing focused. */
function useEscape(action: () => void): void {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.key !== 'Escape' || event.isComposing) return
      event.preventDefault()
      action()
    }
    document.addEventListener('keydown', onKeyDown)
    return () => document.removeEventListener('keydown', onKeyDown)
  }, [action])
}
