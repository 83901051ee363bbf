import { StateDot } from '@deepseek-ai/dsh-client-ui-primitives'
import { useServices } from '../services.ts'
import { TONES, type AnyState } from '../tones.ts'

/** The state of a task, a door or the node, as a dot and a word. */
export function State({ state }: { state: AnyState }) {
  const { t } = useServices()
  const tone = TONES[state]
  return (
    <span className="state">
      {tone === 'quiet' ? <span className="quiet-dot" /> : <StateDot state={tone} />}
      {t(`state.${state}`)}
    </span>
  )
}
