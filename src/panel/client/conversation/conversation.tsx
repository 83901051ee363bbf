/** The conversation that a task belongs to: its tasks, and what it is doing now. */
import { useCallback, useState } from 'react'
import type { TaskRow } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { titleOf } from '../tasks/describe.ts'
import { Pager } from '../ui/pager.tsx'
import { LoadProblem } from '../ui/problem.tsx'
import { State } from '../ui/state.tsx'
import { usePoll } from '../use-poll.ts'
import { ConversationDiagram } from './machine.tsx'

export function Conversation({ task: { id, conversationKey } }: { task: TaskRow }) {
  const { api, t, openTask } = useServices()
  const [trail, setTrail] = useState<readonly string[]>([])
  const { value, error } = usePoll(
    useCallback(
      () => api.conversation({ conversationKey, cursor: trail.at(-1) }),
      [api, conversationKey, trail],
    ),
  )
  if (!value) return <LoadProblem error={error} />
  const hasOtherTasks = trail.length > 0 || value.tasks.some((task) => task.id !== id)
  return (
    <>
      {hasOtherTasks && (
        <section className="siblings" aria-label={t('conversation.tasks')}>
          <h3>{t('conversation.tasks')}</h3>
          <ol>
            {value.tasks.map((task) => (
              <li key={task.id} aria-current={task.id === id}>
                <State state={task.state} />
                <button
                  type="button"
                  className="link clipped"
                  title={task.title}
                  onClick={() => openTask(task)}
                >
                  {titleOf(t, task)}
                </button>
              </li>
            ))}
          </ol>
          <LoadProblem error={error} />
          <Pager trail={trail} next={value.next} onTurn={setTrail} />
        </section>
      )}
      <ConversationDiagram conversation={value} taskId={id} />
    </>
  )
}
