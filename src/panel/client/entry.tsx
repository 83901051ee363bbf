/** The panel's root: its entry in the sidebar, and the dialog that it opens. */
import { useReducer, useState } from 'react'
import type { SidebarProps } from './dsh.ts'
import { Panel } from './panel.tsx'
import { ServicesContext, useServices, type ClientServices } from './services.ts'
import { SidebarButton } from './sidebar-button.tsx'
import { usePoll } from './use-poll.ts'

/** Closed, the panel only keeps the sidebar's badge up to date. */
const CLOSED_POLL_MS = 10_000

export function Entry({ wide, ...given }: SidebarProps & Pick<ClientServices, 'api' | 'openSession'>) {
  const [isOpen, setOpen] = useState(false)
  const [revision, refresh] = useReducer((count: number) => count + 1, 0)
  return (
    <ServicesContext.Provider value={{ ...given, revision, refresh, close: () => setOpen(false) }}>
      <WithStatus wide={wide} isOpen={isOpen} onOpen={() => setOpen(true)} />
    </ServicesContext.Provider>
  )
}

function WithStatus({ wide, isOpen, onOpen }: { wide: boolean; isOpen: boolean; onOpen: () => void }) {
  const { api } = useServices()
  const { value: status, error } = usePoll(api.status, isOpen ? undefined : CLOSED_POLL_MS)
  const offline = error !== undefined
  return (
    <>
      <SidebarButton wide={wide} status={status} offline={offline} onClick={onOpen} />
      {isOpen && <Panel status={status} offline={offline} />}
    </>
  )
}
