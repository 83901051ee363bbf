/** Ended tasks as bars, and their mean latency as a line above them. */
import type { ActivitySample } from '../../../operator/api.ts'
import { formatCount, formatDuration, formatTime } from '../format.ts'
import { useServices } from '../services.ts'
import { Card } from './card.tsx'

/** A young node's few samples would otherwise be drawn as very wide bars. */
const MIN_COLUMNS = 16
const HEIGHT = 100
const BARS_HEIGHT = 55
const LINE_HEIGHT = 32
const LINE_TOP = 5

export function ActivityCard({ samples }: { samples: readonly ActivitySample[] }) {
  const { t } = useServices()
  const total = (count: 'completed' | 'failed') => samples.reduce((sum, sample) => sum + sample[count], 0)
  const latencySum = samples.reduce((sum, sample) => sum + (sample.meanLatencyMs ?? 0) * sample.completed, 0)
  const latency = total('completed') > 0 ? formatDuration(t, latencySum / total('completed')) : '–'
  const since = samples[0] && t('activity.since', { time: formatTime(t, samples[0].at) })
  return (
    <Card title={t('activity.title')} aside={<span className="muted">{since}</span>}>
      <Plot samples={samples} />
      <ul className="legend">
        <li className="completed">
          {t('activity.completed', { count: formatCount(t, total('completed')) })}
        </li>
        <li className="failed">{t('activity.failed', { count: formatCount(t, total('failed')) })}</li>
        <li className="latency">{t('activity.latency', { latency })}</li>
      </ul>
    </Card>
  )
}

function Plot({ samples }: { samples: readonly ActivitySample[] }) {
  const { t } = useServices()
  const columns = Math.max(samples.length, MIN_COLUMNS)
  const perTask = BARS_HEIGHT / Math.max(...samples.map(({ completed, failed }) => completed + failed), 1)
  const perMs = LINE_HEIGHT / Math.max(...samples.map(({ meanLatencyMs }) => meanLatencyMs ?? 0), 1)
  const points = samples.flatMap(({ meanLatencyMs }, x) =>
    meanLatencyMs === null ? [] : `${x + 0.5} ${LINE_TOP + LINE_HEIGHT - meanLatencyMs * perMs}`,
  )
  const describe = ({ at, completed, failed, meanLatencyMs }: ActivitySample) =>
    [
      formatTime(t, at),
      t('activity.completed', { count: completed }),
      t('activity.failed', { count: failed }),
      t('activity.latency', { latency: meanLatencyMs === null ? '–' : formatDuration(t, meanLatencyMs) }),
    ].join(' · ')

  return (
    <div className="plot">
      <svg
        viewBox={`0 0 ${columns} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={t('activity.plot')}
      >
        {samples.map((sample, x) => {
          const [completed, failed] = [sample.completed * perTask, sample.failed * perTask]
          return (
            <g key={sample.at} transform={`translate(${x})`}>
              <title>{describe(sample)}</title>
              <rect className="column" width={1} height={HEIGHT} />
              <rect className="completed" x={0.15} width={0.7} y={HEIGHT - completed} height={completed} />
              <rect className="failed" x={0.15} width={0.7} y={HEIGHT - completed - failed} height={failed} />
            </g>
          )
        })}
        <polyline className="latency" points={points.join(' ')} />
        <path className="latency dots" d={points.map((point) => `M${point}h0`).join('')} />
      </svg>
    </div>
  )
}
