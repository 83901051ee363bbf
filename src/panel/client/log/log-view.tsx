/** The log ring, newest first. */
import { useCallback, useState } from 'react'
import type { LogLevel } from '../../../operator/api.ts'
import { useServices } from '../services.ts'
import { Choices } from '../ui/choices.tsx'
import { Pager } from '../ui/pager.tsx'
import { LoadProblem } from '../ui/problem.tsx'
import { usePoll } from '../use-poll.ts'
import { LogLine } from './log-line.tsx'

const LEVELS: readonly LogLevel[] = ['debug', 'info', 'warn', 'error']
const PAGE_LENGTH = 200

export function LogView() {
  const { api, t } = useServices()
  const [level, setLevel] = useState<LogLevel>('info')
  const [trail, setTrail] = useState<readonly string[]>([])
  const { value: entries, error } = usePoll(
    useCallback(() => api.logs({ level }), [api, level]),
    2000,
  )
  const before = Number(trail.at(-1) ?? Infinity)
  const older = entries?.filter(({ seq }) => seq < before).reverse()
  const page = older?.slice(0, PAGE_LENGTH)

  function choose(chosen: LogLevel) {
    setLevel(chosen)
    setTrail([])
  }

  return (
    <div className="page log">
      <div className="toolbar">
        <span className="muted">{t('log.level')}</span>
        <Choices
          label={t('log.level')}
          choices={LEVELS}
          chosen={[level]}
          render={(name) => t(`level.${name}`)}
          onChoose={choose}
        />
      </div>
      <LoadProblem error={error} />
      <ol>
        {page?.map((entry) => (
          <LogLine key={entry.seq} entry={entry} />
        ))}
      </ol>
      {page?.length === 0 && <p className="nothing">{t('log.empty')}</p>}
      <Pager trail={trail} next={older?.[PAGE_LENGTH] && String(page?.at(-1)?.seq)} onTurn={setTrail} />
    </div>
  )
}
