/** The entry in dsh's sidebar. Its badge says when the node needs a look. */
import type { Status } from '../../operator/api.ts'
import { formatCount } from './format.ts'
import { useServices } from './services.ts'
import { hubStateOf, TONES } from './tones.ts'
import { ClusterIcon } from './ui/cluster-icon.tsx'

interface Props {
  readonly wide: boolean
  readonly status: Status | undefined
  readonly offline: boolean
  readonly onClick: () => void
}

export function SidebarButton({ wide, status, offline, onClick }: Props) {
  const { t } = useServices()
  const states = status ? [status.state, status.a2a.state, hubStateOf(status.hub)] : []
  const hasProblem = !!status && (!!status.problem || status.settingsProblems.length > 0)
  const troubled = offline || hasProblem || states.some((state) => TONES[state] === 'error')
  const waiting = status?.tasks['input-required'] ?? 0
  const hint = troubled
    ? t('entry.trouble')
    : waiting > 0
      ? t('entry.waiting', { count: waiting })
      : undefined
  return (
    <button
      type="button"
      className="a2a-entry"
      data-wide={wide}
      aria-haspopup="dialog"
      aria-label={t('title')}
      aria-description={hint}
      title={hint ?? t('title')}
      onClick={onClick}
    >
      <ClusterIcon size={wide ? 16 : 18} />
      {wide && t('title')}
      {hint && (
        <span className="badge" data-troubled={troubled}>
          {troubled ? '!' : formatCount(t, waiting)}
        </span>
      )}
    </button>
  )
}
