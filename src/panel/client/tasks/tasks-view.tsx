/** The first tab: the list of tasks, or the conversation of the one that was chosen from it. */
import { useEffect, useRef, useState } from 'react'
import type { Status, TaskRow } from '../../../operator/api.ts'
import { ConversationView } from '../conversation/conversation-view.tsx'
import { Overview } from '../overview/overview.tsx'
import { FirstTask } from './first-task.tsx'
import { TaskList } from './task-list.tsx'

export function TasksView({ status, offline }: { status: Status; offline: boolean }) {
  const [chosen, setChosen] = useState<TaskRow>()
  const opener = useRef<HTMLElement | null>(null)
  const isEmpty = Object.values(status.tasks).every((count) => count === 0)

  useEffect(() => {
    if (!chosen) opener.current?.focus()
  }, [chosen])

  function choose(task: TaskRow) {
    opener.current = document.activeElement as HTMLElement | null
    setChosen(task)
  }

  // The list is only hidden, so that it comes back with its filter, page and place.
  return (
    <>
      <div className="page" hidden={chosen !== undefined}>
        <Overview status={status} offline={offline} />
        {!isEmpty && <TaskList counts={status.tasks} onChoose={choose} />}
        {/* A journal that cannot be read counts no tasks either. */}
        {isEmpty && !status.problem && <FirstTask />}
      </div>
      {chosen && <ConversationView first={chosen} onBack={() => setChosen(undefined)} />}
    </>
  )
}
