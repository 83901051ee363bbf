import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useServices } from '../services.ts'

interface Props {
  /** The cursor of each page after the first, up to the one shown. */
  readonly trail: readonly string[]
  readonly next: string | undefined
  readonly onTurn: (trail: readonly string[]) => void
}

/** Turns pages instead of adding them, so a view costs the same however much is stored. */
export function Pager({ trail, next, onTurn }: Props) {
  const { t } = useServices()
  if (trail.length === 0 && !next) return null
  // Until the page arrives, `next` is still the cursor that asked for it.
  const forward = () => next && next !== trail.at(-1) && onTurn([...trail, next])
  return (
    <nav className="pager">
      <Button
        size="sm"
        variant="outline"
        disabled={trail.length === 0}
        onClick={() => onTurn(trail.slice(0, -1))}
      >
        {t('page.previous')}
      </Button>
      <span className="muted">{t('page.number', { number: trail.length + 1 })}</span>
      <Button size="sm" variant="outline" disabled={!next} onClick={forward}>
        {t('page.next')}
      </Button>
    </nav>
  )
}
