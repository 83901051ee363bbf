/** The diagrams of the conversation and the supervisor, with their current states lit. */
import type { ReactNode } from 'react'
import type { StateValue } from '../../../operator/api.ts'
import type { ConversationState } from '../../../operator/inspection/api.ts'
import type { Key } from '../locales/en.ts'
import { useServices } from '../services.ts'
import { usePoll } from '../use-poll.ts'
import type { Arrow, Chart, Region } from './chart.ts'
import { TaskLink } from './task-link.tsx'

declare const CHARTS: Record<Region, Chart>

const ARC_STEP_PX = 6

export function ConversationDiagram(props: { conversation: ConversationState; taskId: string }) {
  const { t } = useServices()
  const { machine, currentTaskId, mayBeElsewhere } = props.conversation
  const isOnOtherTask = currentTaskId !== undefined && currentTaskId !== props.taskId
  return (
    <Diagram title={t('diagram.conversation')}>
      <p className="muted">
        {t(`diagram.${isOnOtherTask ? 'otherTask' : currentTaskId ? 'thisTask' : 'noTask'}`)}{' '}
        {isOnOtherTask && <TaskLink taskId={currentTaskId}>{t('diagram.openCurrent')}</TaskLink>}
      </p>
      <RegionChart region="task" value={machine.task} />
      {mayBeElsewhere ? (
        <p className="muted">{t('diagram.elsewhere')}</p>
      ) : (
        <RegionChart region="agent" value={machine.agent} />
      )}
    </Diagram>
  )
}

export function SupervisorDiagram() {
  const { api, t } = useServices()
  const { value } = usePoll(api.supervisor)
  if (!value) return null
  return (
    <Diagram title={t('diagram.supervisor')}>
      <p className="muted">{t('diagram.aboutSupervisor')}</p>
      <RegionChart region="node" value={value.node} />
      <RegionChart region="drain" value={value.drain} />
      <RegionChart region="hub" value={value.hub} />
    </Diagram>
  )
}

function Diagram({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section className="diagram" aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  )
}

/** Folded, it names the current state. Unfolded, it draws them all. */
function RegionChart({ region, value }: { region: Region; value: StateValue }) {
  const { t } = useServices()
  const { states, arrows } = CHARTS[region]
  const [active, inner] = activeIn(value)
  const [activeChild] = activeIn(inner)
  const current = states.findIndex(({ name }) => name === active)
  // The states are known only to the build. A test checks that each has its words.
  const label = (...path: string[]) => t(['machine', region, ...path].join('.') as Key)
  return (
    <details>
      <summary>
        <span className="muted">{label()}</span>
        <span>
          {[active && label(active), active && activeChild && label(active, activeChild)]
            .filter(Boolean)
            .join(' · ')}
        </span>
      </summary>
      {/* The states stand in a column. Each takes two grid rows, so that a grid line runs through its middle. */}
      <div className="chart">
        {states.map(({ name, children }, index) => (
          <div
            key={name}
            className="box"
            aria-current={index === current}
            style={{ gridRow: `${2 * index + 1} / span 2` }}
          >
            <span>{label(name)}</span>
            {children.map((child) => (
              <div key={child} className="box" aria-current={index === current && child === activeChild}>
                <span>{label(name, child)}</span>
              </div>
            ))}
          </div>
        ))}
        {arrows.map((arrow) => (
          <Arc key={`${arrow.from} ${arrow.to}`} {...arrow} isOpen={arrow.from === current} />
        ))}
      </div>
    </details>
  )
}

/** Down on the right and up on the left. The longer it is, the wider it swings. */
function Arc({ from, to, isOpen }: Arrow & { isOpen: boolean }) {
  // Half a step keeps apart the arcs of neighbouring states.
  const width = ARC_STEP_PX * (Math.abs(to - from) + 1 + (from % 2) / 2)
  const style = { gridRow: `${2 * from + 2} / ${2 * to + 2}`, width }
  return <div className="arc" data-down={to > from} data-open={isOpen} style={style} />
}

function activeIn(value: StateValue = {}): [name?: string, inner?: StateValue] {
  return typeof value === 'string' ? [value] : (Object.entries(value)[0] ?? [])
}
