/** The panel's root: its entry in the sidebar, and the dialog that it opens. */
import { useReducer } from 'react'
import type { SidebarProps } from './dsh.ts'
import { Panel } from './panel.tsx'
import { ServicesContext, useServices, type ClientServices } from './services.ts'
import { SidebarButton } from './sidebar-button.tsx'
import { useNavigation, type Navigation } from './use-navigation.ts'
import { usePoll } from './use-poll.ts'

/** Closed, the panel only keeps the sidebar's badge up to date. */
const CLOSED_POLL_MS = 10_000

export function Entry({ wide, ...given }: SidebarProps & Pick<ClientServices, 'api' | 'openSession'>) {
  const navigation = useNavigation()
  const [revision, refresh] = useReducer((count: number) => count + 1, 0)
  const { openTask, close } = navigation
  return (
    <ServicesContext.Provider value={{ ...given, revision, refresh, openTask, close }}>
      <WithStatus wide={wide} navigation={navigation} />
    </ServicesContext.Provider>
  )
}

function WithStatus({ wide, navigation }: { wide: boolean; navigation: Navigation }) {
  const { api } = useServices()
  const { isOpen, open } = navigation
  const { value: status, error } = usePoll(api.status, isOpen ? undefined : CLOSED_POLL_MS)
  const offline = error !== undefined
  return (
    <>
      <SidebarButton wide={wide} status={status} offline={offline} onClick={open} />
      {isOpen && <Panel status={status} offline={offline} navigation={navigation} />}
    </>
  )
}
