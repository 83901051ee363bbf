import type { Status } from '../../../operator/api.ts'
import { formatCount } from '../format.ts'
import { useServices } from '../services.ts'
import { Fields } from '../ui/fields.tsx'

export function LoadCard({ status: { slotsInUse, slotLimit, tasks, liveAgents } }: { status: Status }) {
  const { t } = useServices()
  return (
    <section className="card load" aria-label={t('load.title')}>
      <Fields
        values={{
          'load.slots': `${slotsInUse} / ${slotLimit}`,
          'load.queued': formatCount(t, tasks.submitted),
          'load.agents': formatCount(t, liveAgents),
        }}
      />
    </section>
  )
}
