import { Pill } from '@deepseek-ai/dsh-client-ui-primitives'
import type { ReactNode } from 'react'

interface Props<Choice> {
  readonly label: string
  readonly choices: readonly Choice[]
  readonly chosen: readonly Choice[]
  readonly render: (choice: Choice) => ReactNode
  readonly onChoose: (choice: Choice) => void
}

/** A row of pills to choose from. */
export function Choices<Choice extends string>({ label, choices, chosen, render, onChoose }: Props<Choice>) {
  return (
    <div className="choices" role="group" aria-label={label}>
      {choices.map((choice) => {
        const active = chosen.includes(choice)
        return (
          <Pill key={choice} active={active} aria-pressed={active} onClick={() => onChoose(choice)}>
            {render(choice)}
          </Pill>
        )
      })}
    </div>
  )
}
