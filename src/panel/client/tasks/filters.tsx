import type { Status } from '../../../operator/api.ts'
import { formatCount } from '../format.ts'
import { useServices } from '../services.ts'
import { Choices } from '../ui/choices.tsx'
import { DOORS } from './describe.ts'
import { FilterInput } from './filter-input.tsx'
import { GROUPS, type Search } from './search.ts'

const CHOICES = ['all', ...Object.keys(GROUPS)] as Search['group'][]

interface Props {
  readonly search: Search
  readonly counts: Status['tasks']
  readonly onChange: (changes: Partial<Search>) => void
}

export function Filters({ search, counts, onChange }: Props) {
  const { t } = useServices()
  // The counts are the whole node's, so they would mislead beside a narrower list.
  const isNarrowed = Boolean(search.door ?? (search.text || search.caller || search.contextId))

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
    <FilterInput
      className="id-input"
      label={t(`filter.${field}`)}
      onChange={(text) => onChange({ [field]: text })}
    />
  )

  return (
    <div className="toolbar">
      <FilterInput
        className="search-input"
        label={t('filter.search')}
        placeholder={t('filter.searchHint')}
        onChange={(text) => onChange({ text })}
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
      <Choices
        label={t('task.state')}
        choices={CHOICES}
        chosen={[search.group]}
        render={labelOf}
        onChoose={(group) => onChange({ group })}
      />
    </div>
  )
}
