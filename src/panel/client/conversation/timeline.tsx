/** A conversation's facts in the order in which they were stored. The chosen task's stand out. */
import type { TimelineFact, Timeline as Facts } from '../../../operator/api.ts'
import { formatTime } from '../format.ts'
import { useServices } from '../services.ts'
import { titleOf } from '../tasks/describe.ts'

interface Props {
  readonly timeline: Facts
  readonly chosenId: string
  readonly onChoose: (taskId: string) => void
}

export function Timeline({ timeline: { facts, tasks }, chosenId, onChoose }: Props) {
  const { t } = useServices()
  const worthShowing = facts.filter(({ type, detail }) => type !== 'answerWritten' || detail)

  function detailOf({ type, taskId, detail }: TimelineFact) {
    const task = tasks.find(({ id }) => id === taskId)
    if (task && type === 'taskEnded')
      return [t(`state.${task.state}`), task.failure?.message].filter(Boolean).join(': ')
    if (type === 'inputResolved' && detail) return t(detail === 'approved' ? 'answer.allow' : 'answer.refuse')
    if (type === 'historySaved') return t('timeline.length', { length: detail })
    if (!task || type !== 'taskAccepted') return detail
    return (
      <button type="button" className="link clipped" onClick={() => onChoose(task.id)}>
        {titleOf(t, task)}
      </button>
    )
  }

  return (
    <section className="timeline" aria-label={t('timeline.title')}>
      <h3>{t('timeline.title')}</h3>
      <ol>
        {worthShowing.map((fact) => (
          <li key={fact.seq} data-chosen={fact.taskId === chosenId}>
            <time className="muted">{fact.at && formatTime(t, fact.at)}</time>
            <span className="kind">{t(`fact.${fact.type}`)}</span>
            <span className="clipped" title={fact.detail}>
              {fact.by && <span className="muted">{t(`by.${fact.by}`)} </span>}
              {detailOf(fact)}
            </span>
          </li>
        ))}
      </ol>
    </section>
  )
}
