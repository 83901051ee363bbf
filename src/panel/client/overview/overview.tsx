/** The node at a glance: its two doors, its load, and the last hour. */
import type { Status } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { Fields } from '../ui/fields.tsx'
import { State } from '../ui/state.tsx'
import { ActivityCard } from './activity-card.tsx'
import { Card } from './card.tsx'
import { HubCard } from './hub-card.tsx'
import { LoadCard } from './load-card.tsx'

export function Overview({ status, offline }: { status: Status; offline: boolean }) {
  const { t } = useServices()
  const { a2a } = status
  return (
    <div className="overview">
      <div className="stack">
        <Card title={t('a2a.title')} aside={<State state={offline ? 'unknown' : a2a.state} />}>
          <Fields values={{ 'door.address': a2a.url }} />
          {a2a.problem && <p className="problem">{a2a.problem}</p>}
          {a2a.state === 'off' && <p className="muted">{t('a2a.off')}</p>}
        </Card>
        <LoadCard status={status} />
      </div>
      <HubCard status={status} offline={offline} />
      <ActivityCard samples={status.activity} />
    </div>
  )
}
