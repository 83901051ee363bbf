/** The conversation machine, with its current states lit. */
import type { StateValue, Timeline } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import type { Arrow, Chart, ChartState } from './chart.ts'

declare const CONVERSATION_CHART: Chart

const REGIONS = ['task', 'agent'] as const
const ARC_STEP_PX = 7

export function Machine({ value }: { value: Timeline['machine'] }) {
  const { t } = useServices()
  return (
    <section className="machine" aria-label={t('machine.title')}>
      <h3>{t('machine.title')}</h3>
      {REGIONS.map((region) => (
        <figure key={region}>
          <figcaption className="muted">{t(`machine.${region}`)}</figcaption>
          <Region {...CONVERSATION_CHART[region]} value={value[region]} />
        </figure>
      ))}
    </section>
  )
}

/** The states stand in a column. Each takes two grid rows, so that a grid line runs through its middle. */
function Region({ states, arrows, value }: Chart['task'] & { value: StateValue }) {
  const current = states.findIndex(({ name }) => name === activeIn(value)[0])
  return (
    <div className="region">
      {states.map((state, index) => (
        <div key={state.name} className="place" style={{ gridRow: `${2 * index + 1} / span 2` }}>
          <Box state={state} within={value} />
        </div>
      ))}
      {arrows.map((arrow) => (
        <Arc key={`${arrow.from} ${arrow.to}`} {...arrow} isOpen={arrow.from === current} />
      ))}
    </div>
  )
}

/** `within` is the value of its parent, if the machine is in that. */
function Box({ state: { name, description, children }, within }: { state: ChartState; within?: StateValue }) {
  const [active, inner] = activeIn(within)
  const isCurrent = active === name
  return (
    <div className="box" title={description} aria-current={isCurrent} data-leaf={children.length === 0}>
      <span>{name}</span>
      {children.map((child) => (
        <Box key={child.name} state={child} within={isCurrent ? inner : undefined} />
      ))}
    </div>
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
