import { useState } from 'react'
import { useServices } from './services.ts'

/** Runs one command at a time, keeps its refusal for showing, and then refreshes the panel. */
export function useAction() {
  const { refresh } = useServices()
  const [busy, setBusy] = useState(false)
  const [error, setError] = useState<Error>()

  function run(command: () => Promise<unknown>): void {
    if (busy) return
    setBusy(true)
    setError(undefined)
    void command()
      .catch(setError)
      .finally(() => {
        setBusy(false)
        refresh()
      })
  }

  return { run, busy, error }
}
