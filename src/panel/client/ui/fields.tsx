import type { ReactNode } from 'react'
import type { Key } from '../locales/en.ts'
import { useServices } from '../services.ts'

/** Labelled values. One that is `undefined` is left out. */
export function Fields({ values }: { values: { readonly [Label in Key]?: ReactNode } }) {
  const { t } = useServices()
  const shown = Object.entries(values).filter(([, value]) => value !== undefined)
  return (
    <dl className="fields">
      {shown.map(([label, value]) => (
        <div key={label}>
          <dt>{t(label as Key)}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}
