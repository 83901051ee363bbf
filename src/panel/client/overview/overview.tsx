/** The node at a glance: its two doors, its load, and the last hour. */
import type { Status } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { A2aCard } from './a2a-card.tsx'
import { ActivityCard } from './activity-card.tsx'
import { HubCard } from './hub-card.tsx'
import { LoadCard } from './load-card.tsx'

export function Overview({ status, offline }: { status: Status; offline: boolean }) {
  const { t } = useServices()
  return (
    <div className="overview">
      <div className="stack">
        <A2aCard a2a={status.a2a} offline={offline} />
        <LoadCard status={status} />
      </div>
      <HubCard status={status} offline={offline} />
      <ActivityCard samples={status.activity} />
      {status.isReplica && <p className="scope muted">{t('replica.scope')}</p>}
    </div>
  )
}
