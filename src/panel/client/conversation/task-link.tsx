import type { ReactNode } from 'react'
import { useServices } from '../services.ts'

/** Opens another task, from within a sentence. */
export function TaskLink({ taskId, children }: { taskId: string; children: ReactNode }) {
  const { openTask } = useServices()
  return (
    <button type="button" className="text-button" onClick={() => openTask({ id: taskId })}>
      {children}
    </button>
  )
}
