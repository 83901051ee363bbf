/** The agents that this node serves, and where callers reach each. */
import type { Status } from '../../../operator/api.ts'
import { formatCount } from '../format.ts'
import { Card } from '../overview/card.tsx'
import { useServices } from '../services.ts'
import { Address } from '../ui/address.tsx'
import { Fields } from '../ui/fields.tsx'

export function AgentsView({ status: { agents = [], a2a } }: { status: Status }) {
  const { t } = useServices()
  const door = a2a.advertised?.url
  return (
    <div className="page agents">
      {agents.map(({ id, name, description, path, model, preset, maxTokensPerTask }) => {
        // Without the final slash, a client that looks for the card would drop the agent's id.
        const url = door && (path ? door.replace(/\/*$/, `${path}/`) : door)
        return (
          <Card key={id} title={id} aside={<span className="muted">{name}</span>}>
            <p className="muted">{description}</p>
            <Fields
              values={{
                'door.address': url && <Address text={url} />,
                'agent.model': model ?? t('agent.dshDefault'),
                'agent.preset': preset ?? t('agent.dshDefault'),
                'agent.budget': maxTokensPerTask ? formatCount(t, maxTokensPerTask) : t('usage.noLimit'),
              }}
            />
          </Card>
        )
      })}
    </div>
  )
}
