import { IconSearchOutline16, Input } from '@deepseek-ai/dsh-client-ui-primitives'
import type { Status } from '../../../operator/api.ts'
import { formatCount } from '../format.ts'
import { useServices } from '../services.ts'
import { Choices } from '../ui/choices.tsx'
import { GROUPS, type Search } from './search.ts'

const CHOICES = ['all', ...Object.keys(GROUPS)] as Search['group'][]
const DOORS = ['a2a', 'hub', 'operator'] as const

interface Props {
  readonly search: Search
  readonly counts: Status['tasks']
  readonly onChange: (changes: Partial<Search>) => void
}

export function Filters({ search, counts, onChange }: Props) {
  const { t } = useServices()
  // The counts are the whole node's, so they would mislead beside a narrower list.
  const isNarrowed = Boolean(search.door ?? (search.caller || search.contextId))

  function labelOf(group: Search['group']) {
    const parts = group === 'all' ? Object.values(counts) : GROUPS[group].map((state) => counts[state])
    const count = parts.reduce((sum, part) => sum + part, 0)
    return (
      <>
        {t(`group.${group}`)} {!isNarrowed && count > 0 && <b>{formatCount(t, count)}</b>}
      </>
    )
  }

  const idInput = (field: 'caller' | 'contextId') => (
    <Input
      className="id-input"
      icon={<IconSearchOutline16 size={14} />}
      aria-label={t(`filter.${field}`)}
      placeholder={t(`filter.${field}`)}
      value={search[field]}
      onChange={({ target }) => onChange({ [field]: target.value })}
    />
  )

  return (
    <div className="toolbar">
      <Choices
        label={t('task.state')}
        choices={CHOICES}
        chosen={[search.group]}
        render={labelOf}
        onChoose={(group) => onChange({ group })}
      />
      <select
        aria-label={t('filter.door')}
        value={search.door ?? ''}
        onChange={({ target }) => onChange({ door: DOORS.find((door) => door === target.value) })}
      >
        <option value="">{t('filter.anyDoor')}</option>
        {DOORS.map((door) => (
          <option key={door} value={door}>
            {t(`door.${door}`)}
          </option>
        ))}
      </select>
      {idInput('caller')}
      {idInput('contextId')}
    </div>
  )
}
