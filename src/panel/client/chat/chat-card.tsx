/** One request in dsh's chat. Once it is settled, its card shows only an answer of this person's that was not taken. */
import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState } from 'react'
import type { InputRequest } from '../../../../machines/vocabulary.ts'
import type { WaitingRequest } from '../../../operator/inspection/api.ts'
import { Unreachable } from '../api.ts'
import { ApprovalButtons, ApprovalSubject } from '../conversation/approval.tsx'
import { QuestionForm } from '../conversation/question-form.tsx'
import { UnusedReply } from '../conversation/request-card.tsx'
import { useReply, wordsOf, type Reply } from '../conversation/use-reply.ts'
import { useServices } from '../services.ts'

export function ChatCard({ taskId, request, isOpen }: WaitingRequest & { isOpen: boolean }) {
  const reply = useReply(taskId, request)
  return isOpen ? <Open request={request} reply={reply} /> : <Settled reply={reply} />
}

function Open({ request, reply }: { request: InputRequest; reply: Reply }) {
  const { t } = useServices()
  return (
    <section className="a2a-panel in-chat" aria-label={t('chat.waiting')}>
      <div className="request" data-open="true">
        {request.kind === 'approval' ? (
          <>
            <Heading
              title={t('step.approval', { tool: request.toolName })}
              hint={t(request.unclearAnswers ? 'chat.unclearHint' : 'chat.approvalHint')}
            />
            <ApprovalSubject request={request} />
            <ApprovalButtons request={request} reply={reply} />
          </>
        ) : (
          <>
            <Heading title={t('chat.waiting')} hint={t('chat.questionHint')} />
            <QuestionForm questions={request.questions} reply={reply} />
          </>
        )}
      </div>
    </section>
  )
}

function Heading({ title, hint }: { title: string; hint: string }) {
  return (
    <header>
      <h3>{title}</h3>
      <p className="muted" role="status">
        {hint}
      </p>
    </header>
  )
}

function Settled({ reply }: { reply: Reply }) {
  const { t } = useServices()
  const [isDismissed, setDismissed] = useState(false)
  const hasReplied = reply.sent !== undefined || reply.draft?.some(wordsOf)
  // An answer that met with no reply may have been taken.
  if (!hasReplied || reply.isSending || reply.error instanceof Unreachable || isDismissed) return null
  return (
    <div className="a2a-panel in-chat">
      <div className="request">
        <UnusedReply reply={reply} />
        <div className="actions">
          <Button size="sm" variant="outline" onClick={() => setDismissed(true)}>
            {t('chat.dismiss')}
          </Button>
        </div>
      </div>
    </div>
  )
}
