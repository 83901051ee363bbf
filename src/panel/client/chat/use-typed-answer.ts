/** While a task waits for input, a message from dsh's composer is the answer, and starts no turn of its own. */
import { useEffect, useRef } from 'react'
import type { WaitingRequest } from '../../../operator/inspection/api.ts'
import { Unreachable } from '../api.ts'
import type { Composer, ComposerProps, SendOutcome } from '../dsh.ts'
import type { Translate } from '../locales/en.ts'
import { useServices } from '../services.ts'
import { describeProblem } from '../ui/problem.tsx'
import { wrapMethod } from './wrap-method.ts'

interface Options extends ComposerProps {
  readonly composer: Composer
  /** The request that the chat shows now. */
  readonly shown: WaitingRequest | undefined
  /** Must be memoized. */
  readonly onAnswered: (requestId: string) => void
}

/** The composer shows the reason, and keeps the person's text. */
const notSent = (text: string): SendOutcome => ({ kind: 'error', text })

/** An answer that met with no reply may have been taken. */
function describeFailure(t: Translate, error: Error): string {
  const problem = describeProblem(t, error)
  return error instanceof Unreachable ? problem : t('chat.refused', { problem })
}

export function useTypedAnswer({ composer, sessionId, input, shown, onAnswered }: Options): void {
  const { api, t, refresh } = useServices()
  /** What the chat showed when the draft was begun. A "yes" to that request must become neither a prompt nor another's answer. */
  const meantFor = useRef<WaitingRequest>()
  useEffect(() => {
    if (input.draft === '') meantFor.current = shown
  }, [input.draft, shown])

  useEffect(() => {
    /** Resolves to nothing if the message is an ordinary one. */
    async function answer(text: string, hasImages: boolean): Promise<SendOutcome | undefined> {
      const meant = meantFor.current
      // A person's own sessions must work while the node does not answer.
      const waiting = (await api.waitingRequest({ sessionId }).catch(() => meant)) ?? undefined
      meantFor.current = waiting
      if (waiting?.request.id !== meant?.request.id)
        return notSent(t(waiting ? 'chat.newRequest' : 'chat.settled'))
      if (!waiting) return undefined
      if (hasImages) return notSent(t('chat.textOnly'))
      await api.answer({ taskId: waiting.taskId, requestId: waiting.request.id, text })
      onAnswered(waiting.request.id)
      return { kind: 'success' }
    }

    return wrapMethod(composer, 'sendSession', (send) => async (session, text, imageIds, ...rest) => {
      const outcome =
        session.sessionId === sessionId &&
        (await answer(text, imageIds.length > 0)
          .catch((error: Error) => notSent(describeFailure(t, error)))
          .finally(refresh))
      return outcome || send(session, text, imageIds, ...rest)
    })
  }, [api, t, refresh, composer, sessionId, onAnswered])
}
