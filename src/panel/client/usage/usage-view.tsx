/** What each caller has used, beside its budget for today. */
import { useCallback, useState } from 'react'
import type { CallerUsage } from '../../../operator/api.ts'
import { formatCount, formatDuration } from '../format.ts'
import { useServices } from '../services.ts'
import { Choices } from '../ui/choices.tsx'
import { LoadProblem } from '../ui/problem.tsx'
import { usePoll } from '../use-poll.ts'

const DAYS = { today: 1, week: 7, month: 30 }
type Period = keyof typeof DAYS

const COUNTS = ['tasks', 'inputTokens', 'cacheReadTokens', 'outputTokens', 'totalTokens'] as const

/** `now` is the node's clock. */
export function UsageView({ now }: { now: number }) {
  const { api, t } = useServices()
  const [period, setPeriod] = useState<Period>('today')
  const { value: usage, error } = usePoll(
    useCallback(() => api.usageByCaller({ days: DAYS[period] }), [api, period]),
    3000,
  )
  return (
    <div className="page usage">
      <div className="toolbar">
        <Choices
          label={t('usage.period')}
          choices={Object.keys(DAYS) as Period[]}
          chosen={[period]}
          render={(name) => t(`usage.${name}`)}
          onChoose={setPeriod}
        />
        {usage && (
          <span className="muted">
            {t('usage.renewal', { span: formatDuration(t, usage.renewsAt - now) })}
          </span>
        )}
      </div>
      <LoadProblem error={error} />
      <table aria-label={t('tab.usage')}>
        <thead>
          <tr>
            <th>{t('usage.caller')}</th>
            {COUNTS.map((count) => (
              <th key={count} className={`count of-${count}`}>
                {t(`usage.${count}`)}
              </th>
            ))}
            <th className="of-budget">{t('usage.budget')}</th>
          </tr>
        </thead>
        <tbody>
          {usage?.callers.map((row) => (
            <Row key={`${row.door}:${row.id}`} row={row} />
          ))}
        </tbody>
      </table>
      {usage?.callers.length === 0 && <p className="nothing">{t('usage.empty')}</p>}
      <footer className="muted">
        {!!usage?.omitted && <p>{t('usage.omitted', { count: formatCount(t, usage.omitted) })}</p>}
        {usage?.maxTokensPerTask && (
          <p>{t('usage.perTask', { limit: formatCount(t, usage.maxTokensPerTask) })}</p>
        )}
      </footer>
    </div>
  )
}

function Row({ row }: { row: CallerUsage }) {
  const { t } = useServices()
  const { door, id, budget } = row
  return (
    <tr>
      <th scope="row">{`${t(`door.${door}`)} · ${id}`}</th>
      {COUNTS.map((count) => (
        <td key={count} className={`count of-${count}`}>
          {formatCount(t, row[count])}
        </td>
      ))}
      <td className="of-budget">
        {budget ? <Budget {...budget} /> : <span className="muted">{t('usage.noLimit')}</span>}
      </td>
    </tr>
  )
}

function Budget({ used, limit }: NonNullable<CallerUsage['budget']>) {
  const { t } = useServices()
  const share = used / limit
  return (
    <div className="budget" data-level={share >= 1 ? 'spent' : share >= 0.8 ? 'low' : 'ample'}>
      <span>{`${formatCount(t, used)} / ${formatCount(t, limit)}`}</span>
      {share >= 1 ? (
        <span className="problem">{t('usage.spent')}</span>
      ) : (
        <span className="muted">{`${Math.floor(share * 100)}%`}</span>
      )}
      <div className="meter">
        <div style={{ width: `${Math.min(share, 1) * 100}%` }} />
      </div>
    </div>
  )
}
