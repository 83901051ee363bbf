/** One task in full, over the timeline and beside the machine of its conversation. */
import { Button, IconChevronLeftOutline14 } from '@deepseek-ai/dsh-client-ui-primitives'
import { useCallback, useEffect, useState } from 'react'
import type { TaskRow } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { Pager } from '../ui/pager.tsx'
import { LoadProblem } from '../ui/problem.tsx'
import { usePoll } from '../use-poll.ts'
import { Machine } from './machine.tsx'
import { TaskDetails } from './task-details.tsx'
import { Timeline } from './timeline.tsx'

export function ConversationView({ first, onBack }: { first: TaskRow; onBack: () => void }) {
  const { api, t } = useServices()
  const { conversationKey, contextId } = first
  const [taskId, setTaskId] = useState(first.id)
  const [trail, setTrail] = useState<readonly string[]>([])
  const { value: timeline, error } = usePoll(
    useCallback(() => api.timeline({ conversationKey, cursor: trail.at(-1) }), [api, conversationKey, trail]),
  )

  useEscape(onBack)

  return (
    <div className="page conversation">
      <div className="toolbar">
        <Button size="sm" variant="outline" icon={<IconChevronLeftOutline14 />} autoFocus onClick={onBack}>
          {t('back')}
        </Button>
        <span className="clipped muted">{`${t('task.conversation')} · ${contextId}`}</span>
      </div>
      <div className="story">
        <TaskDetails key={taskId} taskId={taskId} />
        <LoadProblem error={error} />
        {timeline && <Timeline timeline={timeline} chosenId={taskId} onChoose={setTaskId} />}
        <Pager trail={trail} next={timeline?.next} onTurn={setTrail} />
      </div>
      {timeline && <Machine value={timeline.machine} />}
    </div>
  )
}

/** Takes Escape from the dialog. It listens on the document, since an answered form leaves nothing focused. */
function useEscape(action: () => void): void {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.key !== 'Escape' || event.isComposing) return
      event.preventDefault()
      action()
    }
    document.addEventListener('keydown', onKeyDown)
    return () => document.removeEventListener('keydown', onKeyDown)
  }, [action])
}
