import { useEffect, useState, type KeyboardEvent, type MouseEvent } from 'react'

/** About the time that it takes to notice a change on the screen. */
const NOTICE_MS = 500

/**
 * For a button that may have just appeared under the pointer, or just changed its meaning. It takes no press until
 * `meaning` has stood for a moment, and none that is the second half of a double click or the repeat of a held key.
 * Returns a function that makes the button's props.
 */
export function useGuardedPress(meaning: unknown) {
  const [noticed, setNoticed] = useState<{ meaning: unknown }>()
  const isReady = noticed !== undefined && noticed.meaning === meaning
  useEffect(() => {
    const timer = window.setTimeout(() => setNoticed({ meaning }), NOTICE_MS)
    return () => {
      window.clearTimeout(timer)
      setNoticed(undefined)
    }
  }, [meaning])

  return (action: () => void) => ({
    // A button that is truly disabled would lose the focus.
    'aria-disabled': !isReady,
    onClick: (event: MouseEvent) => isReady && event.detail <= 1 && action(),
    onKeyDown: (event: KeyboardEvent) => event.repeat && event.key === 'Enter' && event.preventDefault(),
  })
}
