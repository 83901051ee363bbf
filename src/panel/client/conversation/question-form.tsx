/** Takes one answer for each of the agent's questions: its options, free text, or both. */
import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import { useId, type FormEvent, type KeyboardEvent } from 'react'
import type { Question } from '../../../../machines/vocabulary.ts'
import type { QuestionAnswer } from '../../../common/answers.ts'
import { useServices } from '../services.ts'
import { Problem } from '../ui/problem.tsx'
import { wordsOf, type Reply } from './use-reply.ts'

export function QuestionForm({ questions, reply }: { questions: readonly Question[]; reply: Reply }) {
  const { t } = useServices()
  const answers = reply.draft ?? questions.map(({ id }): QuestionAnswer => ({ id, selected: [] }))
  const answered = answers.filter(wordsOf).length

  function send(event: FormEvent) {
    event.preventDefault()
    if (answered > 0)
      reply.send({ answers: answers.map((one) => ({ ...one, custom: one.custom?.trim() || undefined })) })
  }

  /** As in dsh's composer, but it sends nothing while a question is unanswered, nor when it confirms a Chinese character. */
  function onEnter(event: KeyboardEvent<HTMLTextAreaElement>) {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return
    event.preventDefault()
    const { form } = event.currentTarget
    const unanswered = answers.findIndex((answer) => !wordsOf(answer))
    if (unanswered < 0) form?.requestSubmit()
    else form?.querySelectorAll('textarea')[unanswered]?.focus()
  }

  return (
    <form onSubmit={send}>
      {questions.map((question, index) => (
        <QuestionFields
          key={index}
          question={question}
          answer={answers[index]!}
          onChange={(answer) => reply.setDraft(answers.with(index, answer))}
          onKeyDown={onEnter}
        />
      ))}
      <div className="actions">
        <Problem error={reply.error} />
        {questions.length > 1 && (
          <span className="muted">{t('answer.progress', { answered, total: questions.length })}</span>
        )}
        <Button type="submit" size="sm" variant="primary" disabled={reply.isSending || answered === 0}>
          {t('answer.send')}
        </Button>
      </div>
    </form>
  )
}

interface FieldsProps {
  readonly question: Question
  readonly answer: QuestionAnswer
  readonly onChange: (answer: QuestionAnswer) => void
  readonly onKeyDown: (event: KeyboardEvent<HTMLTextAreaElement>) => void
}

function QuestionFields({ question, answer, onChange, onKeyDown }: FieldsProps) {
  const { t } = useServices()
  const titleId = useId()
  const { options = [], multiSelect } = question
  function toggle(label: string) {
    const others = multiSelect ? answer.selected.filter((other) => other !== label) : []
    onChange({ ...answer, selected: answer.selected.includes(label) ? others : [...others, label] })
  }
  return (
    <div className="question" role="group" aria-labelledby={titleId}>
      <QuestionTitle id={titleId} question={question} />
      {options.length > 0 && (
        <div className="options" data-several={multiSelect}>
          <p className="muted">{t(multiSelect ? 'answer.chooseSeveral' : 'answer.chooseOne')}</p>
          {options.map(({ label, description }, index) => (
            <button
              key={index}
              type="button"
              aria-pressed={answer.selected.includes(label)}
              onClick={() => toggle(label)}
            >
              <span>
                {label} <span className="muted">{description}</span>
              </span>
            </button>
          ))}
        </div>
      )}
      <textarea
        rows={1}
        aria-label={t('answer.label')}
        placeholder={t(options.length > 0 ? 'answer.hintBesideOptions' : 'answer.hint')}
        value={answer.custom ?? ''}
        onChange={({ target }) => onChange({ ...answer, custom: target.value })}
        onKeyDown={onKeyDown}
      />
    </div>
  )
}

export function QuestionTitle({ id, question: { header, question } }: { id?: string; question: Question }) {
  return (
    <div id={id} className="title">
      {header && <p className="topic">{header}</p>}
      <p className="plain">{question}</p>
    </div>
  )
}
