import type { TaskDetail } from '../../../operator/api.ts'
import { formatCount } from '../format.ts'
import { useServices } from '../services.ts'

/** A prompt can run to megabytes, which a page takes many seconds to lay out. */
const MAX_LENGTH = 20_000

/** What the caller and the agent said, as plain text. An open question is left to its form. */
export function Messages({ task: { messages, question, answer } }: { task: TaskDetail }) {
  const { t } = useServices()
  const settled = question ? messages.slice(0, -1) : messages
  const shown = answer ? [...settled, { from: 'agent', text: answer }] : settled
  return (
    <ol className="messages">
      {shown.map(({ from, text }, index) => (
        <li key={index} data-from={from}>
          {text.slice(0, MAX_LENGTH)}
          {text.length > MAX_LENGTH && (
            <p className="muted">{t('task.cut', { count: formatCount(t, text.length - MAX_LENGTH) })}</p>
          )}
        </li>
      ))}
    </ol>
  )
}
