import { useEffect, useState } from 'react'
import { useServices } from './services.ts'
import { useIsShown } from './ui/pane.tsx'

export interface Polled<Value> {
  /** The last that was loaded. It stays while later attempts of the same `load` fail. */
  readonly value?: Value
  readonly error?: Error
}

/** Loads again and again, one request at a time, and rests while its view is hidden. `load` must be memoized. */
export function usePoll<Value>(load: () => Promise<Value>, everyMs = 1000): Polled<Value> {
  const { revision } = useServices()
  const isShown = useIsShown()
  const [polled, setPolled] = useState<Polled<Value> & { loadedBy?: unknown }>({})

  useEffect(() => {
    if (!isShown) return
    let timer: number | undefined
    let stopped = false
    async function poll() {
      try {
        if (document.hidden) return
        const value = await load()
        if (!stopped) setPolled({ value, loadedBy: load })
      } catch (error) {
        // What an earlier filter loaded must not pass for the result of the one that has failed.
        if (!stopped) setPolled((last) => ({ ...(last.loadedBy === load && last), error: error as Error }))
      } finally {
        if (!stopped) timer = window.setTimeout(() => void poll(), everyMs)
      }
    }
    void poll()
    return () => {
      stopped = true
      window.clearTimeout(timer)
    }
  }, [load, everyMs, revision, isShown])

  return polled
}
