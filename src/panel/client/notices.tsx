/** Whatever stands between the node and its work, with what that means for callers and what to do. */
import type { ReactNode } from 'react'
import type { Status } from '../../operator/api.ts'
import { translateCause } from './causes.ts'
import { useServices } from './services.ts'

export function Notices({ status, offline }: { status: Status | undefined; offline: boolean }) {
  const { t } = useServices()
  if (offline)
    return (
      <Notice tone="warning" title={t('offline')}>
        <p>{t('offline.hint')}</p>
      </Notice>
    )
  if (!status) return null
  return (
    <>
      <StateNotice status={status} />
      {status.settingsProblems.length > 0 && (
        <Notice tone="warning" title={t('settingsRefused')}>
          <ul>
            {status.settingsProblems.map((each) => (
              <li key={each}>
                <code>{translateCause(t, each)}</code>
              </li>
            ))}
          </ul>
          <p>{t('settingsRefused.hint')}</p>
        </Notice>
      )}
    </>
  )
}

function StateNotice({ status: { state, problem } }: { status: Status }) {
  const { t } = useServices()
  if (state === 'draining')
    return (
      <Notice tone="warning" title={t('draining')}>
        <p>
          {t('draining.hint')} <code>dsh-a2a-node drain --cancel</code>
        </p>
      </Notice>
    )
  if (!problem) return null
  // A node that refuses work passes through `recovering` at each try.
  const isRetrying = state === 'degraded' || state === 'refusing' || state === 'recovering'
  return (
    <Notice tone="error" title={translateCause(t, problem)}>
      {isRetrying && <p>{t('retrying.hint')}</p>}
    </Notice>
  )
}

function Notice({
  tone,
  title,
  children,
}: {
  tone: 'warning' | 'error'
  title: string
  children: ReactNode
}) {
  return (
    <div className="banner" role="alert" data-tone={tone}>
      <strong>{title}</strong>
      {children}
    </div>
  )
}
