/** The empty state: how to give this node something to do. */
import { useServices } from '../services.ts'
import { ClusterIcon } from '../ui/cluster-icon.tsx'
import { CopyButton } from '../ui/copy-button.tsx'
import { usePoll } from '../use-poll.ts'

export function FirstTask() {
  const { api, t } = useServices()
  const { value: command } = usePoll(api.firstCommand, 5000)
  return (
    <section className="first-task">
      <ClusterIcon size={36} />
      <h3>{t('empty.title')}</h3>
      {command === null && <p className="muted">{t('empty.noDoor')}</p>}
      {command && (
        <>
          <p className="muted">{t('empty.hint')}</p>
          <pre>{command}</pre>
          <CopyButton text={command} />
        </>
      )}
    </section>
  )
}
