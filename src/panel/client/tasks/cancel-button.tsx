import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { isTerminal } from '../../../../machines/vocabulary.ts'
import type { TaskRow } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { Problem } from '../ui/problem.tsx'
import { useAction } from '../use-action.ts'
import { useGuardedPress } from '../use-guarded-press.ts'

/** Takes two separate presses, because the rows of a live list move under the pointer. */
export function CancelButton({ task }: { task: TaskRow }) {
  const { api, t } = useServices()
  const { run, error } = useAction()
  const [armed, setArmed] = useState(false)
  const guarded = useGuardedPress(armed)
  const press = armed
    ? guarded(() => run(() => api.cancel({ taskId: task.id })))
    : { onClick: () => setArmed(true) }
  return (
    <>
      {!isTerminal(task.state) && (
        <Button size="sm" variant="outline" data-armed={armed} onBlur={() => setArmed(false)} {...press}>
          {t(armed ? 'cancel.confirm' : 'cancel')}
        </Button>
      )}
      {/* A task that ended first refuses the cancellation, and that must still be said. */}
      <Problem error={error} />
    </>
  )
}
