/**
 * What this operator has typed and sent in reply to one request for input. It is kept in the tab's session storage,
 * so it outlasts the view, the panel and a reload.
 */
import { useEffect, useState } from 'react'
import type { InputRequest } from '../../../../machines/vocabulary.ts'
import type { QuestionAnswer } from '../../../common/answers.ts'
import type { AnswerRequest } from '../../../operator/api.ts'
import type { ShownMessage } from '../../../operator/inspection/api.ts'
import { useServices } from '../services.ts'
import { useAction } from '../use-action.ts'

interface Kept {
  /** One for each question, in their order. */
  readonly draft?: readonly QuestionAnswer[]
  /** The latest attempt to answer. It may have been refused, or have met with no reply. */
  readonly sent?: Pick<AnswerRequest, 'messageId' | 'text'>
}

export type Reply = ReturnType<typeof useReply>

/** `answer` is the one that settled the request, whoever gave it. */
export function useReply(taskId: string, request: InputRequest, answer?: ShownMessage) {
  const { api } = useServices()
  const { run, busy, error } = useAction()
  const key = `a2a-node:reply:${taskId}:${request.id}`
  const [kept, setKept] = useState(() => JSON.parse(sessionStorage.getItem(key) ?? '{}') as Kept)
  const [isAccepted, setAccepted] = useState(false)
  const { draft, sent } = kept
  // The facts say whose answer counted, even where the reply to this operator's own was lost.
  const isOwn = answer !== undefined && answer.messageId === sent?.messageId

  function keep(next: Kept): void {
    setKept(next)
    sessionStorage.setItem(key, JSON.stringify(next))
  }

  useEffect(() => {
    if (isOwn) sessionStorage.setItem(key, JSON.stringify({ sent }))
  }, [isOwn, key, sent])

  return {
    draft,
    sent,
    isOwn,
    error,
    isSending: busy || isAccepted,
    setDraft: (next: Kept['draft']) => keep({ draft: next, sent }),
    send(content: Pick<AnswerRequest, 'text' | 'answers'>): void {
      if (busy || isAccepted) return
      // `randomUUID` is missing from a page that is served over plain HTTP.
      const messageId = crypto.getRandomValues(new Uint32Array(4)).join('-')
      run(async () => {
        keep({ draft, sent: { messageId, text: content.text } })
        await api.answer({ taskId, requestId: request.id, messageId, ...content })
        setAccepted(true)
      })
    },
  }
}

export function wordsOf({ selected, custom }: QuestionAnswer): string {
  return [...selected, custom?.trim()].filter(Boolean).join('; ')
}
