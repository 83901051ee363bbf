import { useCallback, useEffect, useRef } from 'react'
import type { TaskDetail } from '../../../operator/api.ts'
import { formatCount, formatDuration } from '../format.ts'
import { useServices } from '../services.ts'
import { CancelButton } from '../tasks/cancel-button.tsx'
import { callerOf, stepOf } from '../tasks/describe.ts'
import { SessionButton } from '../tasks/session-button.tsx'
import { Fields } from '../ui/fields.tsx'
import { LoadProblem } from '../ui/problem.tsx'
import { State } from '../ui/state.tsx'
import { usePoll } from '../use-poll.ts'
import { ApprovalForm } from './approval-form.tsx'
import { Messages } from './messages.tsx'
import { QuestionForm } from './question-form.tsx'

export function TaskDetails({ taskId }: { taskId: string }) {
  const { api, t } = useServices()
  const { value: task, error } = usePoll(useCallback(() => api.task({ taskId }), [api, taskId]))
  const section = useRef<HTMLElement>(null)
  useEffect(() => {
    section.current?.scrollIntoView({ block: 'nearest' })
  }, [])
  return (
    <section ref={section} className="details" aria-label={t('task.title')}>
      <LoadProblem error={error} />
      {task && <Details task={task} />}
    </section>
  )
}

function Details({ task }: { task: TaskDetail }) {
  const { t } = useServices()
  const { question, failure, usage } = task
  const tokens = usage && {
    input: formatCount(t, usage.inputTokens + usage.cacheReadTokens),
    output: formatCount(t, usage.outputTokens),
  }
  return (
    <>
      <header>
        <State state={task.state} />
        <span className="muted">{formatDuration(t, task.elapsedMs)}</span>
        <div className="actions">
          <CancelButton task={task} />
          <SessionButton task={task} />
        </div>
      </header>
      <Fields
        values={{
          'task.id': task.alias ? `${task.alias} (${task.id})` : task.id,
          'task.caller': callerOf(t, task),
          'task.step': question || failure ? undefined : stepOf(t, task),
          'task.usage': tokens && t('task.tokens', tokens),
          'task.artifacts': task.artifacts.join(', ') || undefined,
        }}
      />
      <Messages task={task} />
      {failure && <p className="problem">{failure.message}</p>}
      {question?.kind === 'question' && (
        <QuestionForm key={question.id} taskId={task.id} request={question} />
      )}
      {question?.kind === 'approval' && (
        <ApprovalForm key={question.id} taskId={task.id} request={question} />
      )}
    </>
  )
}
