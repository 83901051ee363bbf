import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import { isTerminal } from '../../../../machines/vocabulary.ts'
import type { TaskRow } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { Problem } from '../ui/problem.tsx'
import { useAction } from '../use-action.ts'

/** Takes two presses, because the rows of a live list move under the pointer. */
export function CancelButton({ task }: { task: TaskRow }) {
  const { api, t } = useServices()
  const { run, error } = useAction()
  const [armed, setArmed] = useState(false)
  if (isTerminal(task.state)) return null
  return (
    <>
      <Button
        size="sm"
        variant="outline"
        data-armed={armed}
        onClick={() => (armed ? run(() => api.cancel({ taskId: task.id })) : setArmed(true))}
        onBlur={() => setArmed(false)}
      >
        {t(armed ? 'cancel.confirm' : 'cancel')}
      </Button>
      <Problem error={error} />
    </>
  )
}
