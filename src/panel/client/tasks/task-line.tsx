import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import type { TaskRow } from '../../../operator/api.ts'
import { formatDuration, formatTime } from '../format.ts'
import { useServices } from '../services.ts'
import { State } from '../ui/state.tsx'
import { CancelButton } from './cancel-button.tsx'
import { callerOf, stepOf, titleOf } from './describe.ts'
import { SessionButton } from './session-button.tsx'

export function TaskLine({ task, onChoose }: { task: TaskRow; onChoose: () => void }) {
  const { t } = useServices()
  const step = stepOf(t, task)
  return (
    <tr>
      <td>
        <State state={task.state} />
      </td>
      <td>
        <button type="button" className="link clipped" title={task.title} onClick={onChoose}>
          {titleOf(t, task)}
        </button>
        {step && (
          <div className={`clipped ${task.failure ? 'problem' : 'muted'}`} title={step}>
            {step}
          </div>
        )}
      </td>
      <td className="of-caller clipped" title={callerOf(t, task)}>
        {callerOf(t, task)}
      </td>
      <td className="of-conversation clipped" title={task.contextId}>
        {task.contextId}
      </td>
      <td className="of-accepted">{formatTime(t, task.createdAt)}</td>
      <td className="of-elapsed">{formatDuration(t, task.elapsedMs)}</td>
      <td className="of-actions">
        <div className="actions">
          {task.question && (
            <Button size="sm" variant="primary" onClick={onChoose}>
              {t('answer.open')}
            </Button>
          )}
          <CancelButton task={task} />
          <SessionButton task={task} compact />
        </div>
      </td>
    </tr>
  )
}
