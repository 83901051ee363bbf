/** One entry: what happened and to whose task, then why, then its other fields. */
import type { LogEntry } from '../../../operator/api.ts'
import { translateCause } from '../causes.ts'
import { TaskLink } from '../conversation/task-link.tsx'
import { formatTime } from '../format.ts'
import { useServices } from '../services.ts'

export function LogLine({ entry: { time, level, message, fields = {} } }: { entry: LogEntry }) {
  const { t } = useServices()
  const { reason, error, problem, problems, failures, caller, ...others } = fields
  const causes = [reason, error, problem, problems, failures]
    .flat()
    .filter((each) => typeof each === 'string')
  const { taskId } = fields
  const values = (
    <p className="values muted">
      {Object.entries(others)
        .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
        .join(' ')}
    </p>
  )
  return (
    <li data-level={level}>
      <time className="muted">{formatTime(t, time)}</time>
      <span className="level">{t(`level.${level}`)}</span>
      <div className="entry">
        <span className="message">{translateCause(t, message)}</span>
        {typeof caller === 'string' && <span className="muted">{caller}</span>}
        {typeof taskId === 'string' && (
          <>
            <TaskLink taskId={taskId}>{t('log.openTask')}</TaskLink>
            {/* A task's other ids are long, and would bury the messages. */}
            <details>
              <summary className="values muted">{taskId}</summary>
              {values}
            </details>
          </>
        )}
        {causes.map((cause, index) => (
          <p key={index} className="cause">
            {translateCause(t, cause)}
          </p>
        ))}
        {typeof taskId !== 'string' && values}
      </div>
    </li>
  )
}
