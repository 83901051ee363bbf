/** What every component of the panel may use. */
import { createContext, useContext } from 'react'
import type { PanelApi } from '../wire.ts'
import type { Translate } from './locales/en.ts'

export interface ClientServices {
  readonly api: PanelApi
  readonly t: Translate
  readonly openSession: (sessionId: string) => Promise<void>
  readonly close: () => void
  /** Goes up with each `refresh`, which makes every view load again at once. */
  readonly revision: number
  readonly refresh: () => void
}

export const ServicesContext = createContext<ClientServices | undefined>(undefined)

export function useServices(): ClientServices {
  const services = useContext(ServicesContext)
  if (!services) throw new Error('this component belongs inside the panel')
  return services
}
