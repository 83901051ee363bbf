import type { A2aStatus } from '../../../operator/api.ts'
import { translateCause } from '../causes.ts'
import { useServices } from '../services.ts'
import { Address } from '../ui/address.tsx'
import { Fields } from '../ui/fields.tsx'
import { State } from '../ui/state.tsx'
import { Card } from './card.tsx'

export function A2aCard({ a2a, offline }: { a2a: A2aStatus; offline: boolean }) {
  const { t } = useServices()
  const { state, problem, url: listensOn, advertised } = a2a
  const address = (text?: string | null) => (text ? <Address text={text} /> : undefined)
  return (
    <Card title={t('a2a.title')} aside={<State state={offline ? 'unknown' : state} />}>
      <Fields
        values={{
          'door.address': address(advertised?.url),
          'a2a.grpc': address(advertised?.grpcAddress),
          'a2a.listensOn': listensOn === advertised?.url ? undefined : listensOn,
        }}
      />
      {problem && <p className="problem">{translateCause(t, problem)}</p>}
      {state === 'off' && <p className="muted">{t('a2a.off')}</p>}
    </Card>
  )
}
