/** What every component of the panel may use. */
import { createContext, useContext } from 'react'
import type { TaskRow } from '../../operator/api.ts'
import type { PanelApi } from '../wire.ts'
import type { Translate } from './locales/en.ts'

export interface ClientServices {
  readonly api: PanelApi
  readonly t: Translate
  readonly openSession: (sessionId: string) => Promise<void>
  /** Shows the task in full. Going back returns to the view that opened it. */
  readonly openTask: (task: Pick<TaskRow, 'id'>) => void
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
