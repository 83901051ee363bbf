/** A view that is only hidden while another shows, so that it comes back with its filter, page and typed text. */
import { createContext, useContext, type ReactNode } from 'react'

const IsShown = createContext(true)

export function Pane({ isShown, children }: { isShown: boolean; children: ReactNode }) {
  return (
    <div className="pane" hidden={!isShown}>
      <IsShown.Provider value={isShown}>{children}</IsShown.Provider>
    </div>
  )
}

export function useIsShown(): boolean {
  return useContext(IsShown)
}
