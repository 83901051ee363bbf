import { IconSearchOutline16, Input } from '@deepseek-ai/dsh-client-ui-primitives'
import { useEffect, useRef } from 'react'

const TYPING_PAUSE_MS = 200

interface Props {
  readonly className: string
  readonly label: string
  readonly placeholder?: string
  readonly onChange: (text: string) => void
}

/** Reports its text once the typing pauses. Half a word matches nothing, so the list would flicker otherwise. */
export function FilterInput({ className, label, placeholder = label, onChange }: Props) {
  const timer = useRef<number>()
  useEffect(() => () => window.clearTimeout(timer.current), [])

  function report(text: string) {
    window.clearTimeout(timer.current)
    timer.current = window.setTimeout(() => onChange(text), TYPING_PAUSE_MS)
  }

  return (
    <Input
      className={`filter-input ${className}`}
      icon={<IconSearchOutline16 size={14} />}
      aria-label={label}
      placeholder={placeholder}
      onChange={({ target }) => report(target.value)}
    />
  )
}
