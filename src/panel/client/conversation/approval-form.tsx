import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import type { ApprovalRequest } from '../../../../machines/vocabulary.ts'
import { useServices } from '../services.ts'
import { Problem } from '../ui/problem.tsx'
import { useAction } from '../use-action.ts'

/** Shows exactly what the agent wants to run, and allows it once or refuses it. */
export function ApprovalForm({ taskId, request }: { taskId: string; request: ApprovalRequest }) {
  const { api, t } = useServices()
  const { run, error } = useAction()
  const answer = (text: string) => () => run(() => api.answer({ taskId, text, requestId: request.id }))
  return (
    <div className="request">
      <p>{t('step.approval', { tool: request.toolName })}</p>
      {request.reason && <div className="muted">{request.reason}</div>}
      {request.arguments !== undefined && <pre>{JSON.stringify(request.arguments, null, 2)}</pre>}
      <div className="actions">
        <Button size="sm" variant="outline" onClick={answer('no')}>
          {t('answer.refuse')}
        </Button>
        <Button size="sm" variant="primary" onClick={answer('yes')}>
          {t('answer.allow')}
        </Button>
        <Problem error={error} />
      </div>
    </div>
  )
}
