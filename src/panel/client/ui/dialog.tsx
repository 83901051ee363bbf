/** A modal dialog. The browser makes the page behind it inert, closes it on Escape, and gives focus back. */
import { useLayoutEffect, useRef, type KeyboardEvent, type ReactNode } from 'react'

const TAB_STOPS =
  ':is(a[href], button, input, select, summary, textarea, [tabindex]):not(:disabled, [tabindex="-1"])'

export function Dialog({
  label,
  onClose,
  children,
}: {
  label: string
  onClose: () => void
  children: ReactNode
}) {
  const dialog = useRef<HTMLDialogElement>(null)
  const pressed = useRef<EventTarget>()
  useLayoutEffect(() => {
    const element = dialog.current
    element?.showModal()
    return () => element?.close()
  }, [])
  return (
    <dialog
      ref={dialog}
      className="a2a-panel"
      aria-label={label}
      onClose={onClose}
      onKeyDown={wrapTab}
      // The frame fills the dialog, so only its backdrop can be the target of a press.
      onPointerDown={({ target }) => (pressed.current = target)}
      // A text selection that ends on the backdrop is a click too, but it began inside.
      onClick={({ target }) => target === dialog.current && target === pressed.current && onClose()}
    >
      <div className="frame">{children}</div>
    </dialog>
  )
}

/** Left alone, Tab would go on from the last control to the browser's own. */
function wrapTab(event: KeyboardEvent<HTMLDialogElement>): void {
  if (event.key !== 'Tab') return
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>(TAB_STOPS)].filter((stop) =>
    stop.checkVisibility(),
  )
  if (event.shiftKey) stops.reverse()
  if (event.target !== stops.at(-1)) return
  event.preventDefault()
  stops[0]?.focus()
}
