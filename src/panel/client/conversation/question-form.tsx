/** Answers the agent's questions with its options, with free text, or with both. */
import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useState, type FormEvent, type KeyboardEvent } from 'react'
import type { Question, QuestionRequest } from '../../../../machines/vocabulary.ts'
import { useServices } from '../services.ts'
import { Choices } from '../ui/choices.tsx'
import { Problem } from '../ui/problem.tsx'
import { useAction } from '../use-action.ts'

export function QuestionForm({ taskId, request }: { taskId: string; request: QuestionRequest }) {
  const { api, t } = useServices()
  const { run, busy, error } = useAction()
  const [picks, setPicks] = useState<ReadonlyMap<number, readonly string[]>>(new Map())
  const [draft, setDraft] = useState('')
  const { questions } = request
  const picked = [...questions.entries()].flatMap(([index, { question }]) => {
    const labels = picks.get(index)?.join('; ')
    return labels ? [questions.length > 1 ? `${question} ${labels}` : labels] : []
  })
  const text = [...picked, draft].join('\n').trim()

  function send(event: FormEvent) {
    event.preventDefault()
    if (text) run(() => api.answer({ taskId, text, requestId: request.id }))
  }

  return (
    <form className="request" onSubmit={send}>
      {questions.map((question, index) => (
        <Options
          key={index}
          question={question}
          chosen={picks.get(index) ?? []}
          onChange={(labels) => setPicks(new Map(picks).set(index, labels))}
        />
      ))}
      <textarea
        rows={2}
        aria-label={t('answer.label')}
        placeholder={t('answer.hint')}
        value={draft}
        onChange={({ target }) => setDraft(target.value)}
        onKeyDown={submitOnEnter}
      />
      <div className="actions">
        <Button type="submit" size="sm" variant="primary" disabled={busy || !text}>
          {t('answer.send')}
        </Button>
        <Problem error={error} />
      </div>
    </form>
  )
}

interface OptionsProps {
  readonly question: Question
  readonly chosen: readonly string[]
  readonly onChange: (labels: readonly string[]) => void
}

function Options({ question: { question, options = [], multiSelect }, chosen, onChange }: OptionsProps) {
  function toggle(label: string) {
    if (chosen.includes(label)) onChange(chosen.filter((other) => other !== label))
    else onChange(multiSelect ? [...chosen, label] : [label])
  }
  const descriptions = new Map(options.map(({ label, description }) => [label, description]))
  const render = (label: string) => (
    <span>
      {label} <span className="muted">{descriptions.get(label)}</span>
    </span>
  )
  return (
    <>
      <p>{question}</p>
      <Choices
        label={question}
        choices={[...descriptions.keys()]}
        chosen={chosen}
        render={render}
        onChoose={toggle}
      />
    </>
  )
}

/** As in dsh's composer. The Enter that confirms a Chinese character sends nothing. */
function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return
  event.preventDefault()
  event.currentTarget.form?.requestSubmit()
}
