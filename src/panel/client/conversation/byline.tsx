import type { ReactNode } from 'react'
import { formatTime } from '../format.ts'
import { useServices } from '../services.ts'

/** One line of the timeline that says who or what, and when. */
export function Byline({ at, children, action }: { at: number; children: ReactNode; action?: ReactNode }) {
  const { t } = useServices()
  return (
    <div className="byline">
      <span>{children}</span>
      {action}
      <time>{formatTime(t, at)}</time>
    </div>
  )
}
