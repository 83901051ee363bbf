import { Button, IconRightUpOutline16 } from '@deepseek-ai/dsh-client-ui-primitives'
import type { TaskRow } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { Problem } from '../ui/problem.tsx'
import { useAction } from '../use-action.ts'

/** Leaves the panel for the task's session in dsh. */
export function SessionButton({ task: { sessionId }, compact }: { task: TaskRow; compact?: boolean }) {
  const { t, openSession, close } = useServices()
  const { run, error } = useAction()
  if (!sessionId) return null
  return (
    <>
      <Button
        size="sm"
        variant={compact ? 'ghost' : 'outline'}
        icon={<IconRightUpOutline16 size={10} />}
        title={t('session.open')}
        onClick={() => run(() => openSession(sessionId).then(close))}
      >
        {!compact && t('session.open')}
      </Button>
      <Problem error={error && new Error(t('session.missing'))} />
    </>
  )
}
