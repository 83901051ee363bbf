import { Unreachable } from '../api.ts'
import { translateCause } from '../causes.ts'
import type { Translate } from '../locales/en.ts'
import { useServices } from '../services.ts'

export function describeProblem(t: Translate, error: Error): string {
  return error instanceof Unreachable ? t('unreachable') : translateCause(t, error.message)
}

/** Why a command failed. */
export function Problem({ error }: { error: Error | undefined }) {
  const { t } = useServices()
  if (!error) return null
  return (
    <p className="problem" role="alert">
      {describeProblem(t, error)}
    </p>
  )
}

/** Why a view cannot load. That the node is out of reach is said once, by the panel's banner. */
export function LoadProblem({ error }: { error: Error | undefined }) {
  return error instanceof Unreachable ? null : <Problem error={error} />
}
