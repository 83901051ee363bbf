/** A row of tabs with one stop for Tab. The arrow keys move within it. */
import type { KeyboardEvent } from 'react'

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 }

interface Props<Tab> {
  readonly tabs: readonly Tab[]
  readonly selected: Tab
  readonly labelOf: (tab: Tab) => string
  readonly onSelect: (tab: Tab) => void
}

export function Tabs<Tab extends string>({ tabs, selected, labelOf, onSelect }: Props<Tab>) {
  function move(event: KeyboardEvent<HTMLElement>) {
    const step = STEPS[event.key]
    if (!step) return
    const buttons = [...event.currentTarget.querySelectorAll('button')]
    const next = buttons.at((tabs.indexOf(selected) + step) % tabs.length)
    next?.focus()
    next?.click()
  }
  return (
    <div role="tablist" onKeyDown={move}>
      {tabs.map((tab) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === selected}
          tabIndex={tab === selected ? 0 : -1}
          onClick={() => onSelect(tab)}
        >
          {labelOf(tab)}
        </button>
      ))}
    </div>
  )
}
