import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import type { HubStatus, Status } from '../../../operator/api.ts'
import { translateCause } from '../causes.ts'
import { formatCount, formatDuration } from '../format.ts'
import { useServices } from '../services.ts'
import { hubStateOf } from '../tones.ts'
import { Fields } from '../ui/fields.tsx'
import { Problem } from '../ui/problem.tsx'
import { State } from '../ui/state.tsx'
import { useAction } from '../use-action.ts'
import { Card } from './card.tsx'

const LINKED: readonly HubStatus['state'][] = ['connecting', 'registering', 'ready', 'backingOff']

export function HubCard({ status: { hub, now }, offline }: { status: Status; offline: boolean }) {
  const { api, t } = useServices()
  const reconnect = useAction()
  const isLinked = LINKED.includes(hub.state)
  const span = (at: number) => ({ span: formatDuration(t, Math.abs(now - at)) })
  const state = hubStateOf(hub)
  // The row stays during a try too, or the list below would jump with each.
  const retry = hub.nextRetryAt
    ? t('time.in', span(Math.max(hub.nextRetryAt, now)))
    : state === 'retrying'
      ? t('hub.retryingNow')
      : undefined
  const counts = {
    buffered: formatCount(t, hub.bufferedEvents ?? 0),
    dropped: formatCount(t, hub.droppedEvents ?? 0),
  }

  const aside = (
    <>
      {isLinked && (
        <Button size="sm" variant="outline" onClick={() => reconnect.run(api.reconnect)}>
          {t('hub.reconnect')}
        </Button>
      )}
      <State state={offline ? 'unknown' : state} />
    </>
  )
  return (
    <Card title={t('hub.title')} aside={aside}>
      {hub.state === 'off' ? (
        <p className="muted">{t('hub.off')}</p>
      ) : (
        <Fields
          values={{
            'door.address': hub.url,
            'hub.nodeId': hub.nodeId,
            'hub.heartbeat': hub.lastHeartbeatAt
              ? t('time.ago', span(hub.lastHeartbeatAt))
              : t('hub.noHeartbeat'),
            'hub.retry': retry,
            'hub.events': isLinked ? t('hub.eventCounts', counts) : undefined,
          }}
        />
      )}
      {hub.problem && <p className="problem">{translateCause(t, hub.problem)}</p>}
      <Problem error={reconnect.error} />
    </Card>
  )
}
