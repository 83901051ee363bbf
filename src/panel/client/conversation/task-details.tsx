import type { TaskRow } from '../../../operator/api.ts'
import { formatCount, formatTime } from '../format.ts'
import { useServices } from '../services.ts'
import { callerOf } from '../tasks/describe.ts'
import { Fields } from '../ui/fields.tsx'
import type { Entry } from './entries.ts'

export function TaskDetails({ task, entries }: { task: TaskRow; entries: readonly Entry[] }) {
  const { t } = useServices()
  const { usage } = task
  const tokens = usage && {
    input: formatCount(t, usage.inputTokens + usage.cacheReadTokens),
    output: formatCount(t, usage.outputTokens),
  }
  const continuations = entries.filter(({ type }) => type === 'continued').length
  const artifacts = entries.flatMap((entry) => (entry.type === 'artifactPublished' ? [entry.name] : []))
  return (
    <section className="details" aria-label={t('details.title')}>
      <h3>{t('details.title')}</h3>
      <Fields
        values={{
          'details.id': task.id,
          'details.alias': task.alias,
          'task.caller': callerOf(t, task),
          'details.conversation': task.contextId,
          'details.accepted': formatTime(t, task.createdAt),
          'details.usage': tokens && t('details.tokens', tokens),
          'details.continuations': continuations > 0 ? formatCount(t, continuations) : undefined,
          'details.artifacts': artifacts.join(', ') || undefined,
          'details.errorCode': task.failure?.code,
        }}
      />
    </section>
  )
}
