/** Above the composer of dsh's chat: the question or approval that the session's task waits on. */
import { useCallback, useReducer, useState } from 'react'
import type { WaitingRequest } from '../../../operator/inspection/api.ts'
import type { Composer, ComposerProps } from '../dsh.ts'
import { ServicesContext, useServices, type ClientServices } from '../services.ts'
import { usePoll } from '../use-poll.ts'
import { ChatCard } from './chat-card.tsx'
import { useTypedAnswer } from './use-typed-answer.ts'

type Props = ComposerProps & { readonly composer: Composer }

/** The forms are the panel's own, and none of them moves to another of its views. */
const NO_NAVIGATION = { openTask() {}, close() {} }

export function OpenRequest(props: Props & Pick<ClientServices, 'api' | 'openSession' | 't'>) {
  const { api, openSession, t } = props
  const [revision, refresh] = useReducer((count: number) => count + 1, 0)
  return (
    <ServicesContext.Provider value={{ api, openSession, t, revision, refresh, ...NO_NAVIGATION }}>
      <Cards key={props.sessionId} {...props} />
    </ServicesContext.Provider>
  )
}

function Cards(props: Props) {
  const { api } = useServices()
  const { sessionId } = props
  const open =
    usePoll(useCallback(() => api.waitingRequest({ sessionId }), [api, sessionId])).value ?? undefined
  // The card before the open one stays, to say so if this person's answer came too late.
  const [cards, setCards] = useState<readonly WaitingRequest[]>([])
  if (open && cards.at(-1)?.request.id !== open.request.id) setCards([...cards.slice(-1), open])
  const [typedFor, setTypedFor] = useState<string>()
  useTypedAnswer({ ...props, shown: open, onAnswered: setTypedFor })

  return cards.map(({ taskId, request }) => {
    if (request.id === open?.request.id) return <ChatCard key={request.id} {...open} isOpen />
    return (
      request.id !== typedFor && (
        <ChatCard key={request.id} taskId={taskId} request={request} isOpen={false} />
      )
    )
  })
}
