/** The first tab: the node at a glance, over the list of its tasks. */
import type { Status } from '../../../operator/api.ts'
import { Overview } from '../overview/overview.tsx'
import { useServices } from '../services.ts'
import { FirstTask } from './first-task.tsx'
import { TaskList } from './task-list.tsx'

export function TasksView({ status, offline }: { status: Status; offline: boolean }) {
  const { openTask } = useServices()
  const isEmpty = Object.values(status.tasks).every((count) => count === 0)
  return (
    <div className="page">
      <Overview status={status} offline={offline} />
      {!isEmpty && <TaskList counts={status.tasks} onChoose={openTask} />}
      {/* A journal that cannot be read counts no tasks either. */}
      {isEmpty && !status.problem && <FirstTask />}
    </div>
  )
}
