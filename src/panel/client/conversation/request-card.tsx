/** A request for input. While it is open it can be answered; afterwards it says for good what became of it. */
import type { Question } from '../../../../machines/vocabulary.ts'
import type { TaskRow } from '../../../operator/api.ts'
import type { ShownMessage, ShownPart } from '../../../operator/inspection/api.ts'
import { useServices } from '../services.ts'
import { callerOf } from '../tasks/describe.ts'
import { ApprovalButtons, ApprovalSubject } from './approval.tsx'
import { Byline } from './byline.tsx'
import type { RequestEntry } from './entries.ts'
import { Parts } from './parts.tsx'
import { QuestionForm, QuestionTitle } from './question-form.tsx'
import { Code, PlainText } from './text.tsx'
import { useReply, wordsOf, type Reply } from './use-reply.ts'

interface Props {
  readonly task: TaskRow
  readonly entry: RequestEntry
}

export function RequestCard({ task, entry }: Props) {
  const { t } = useServices()
  const reply = useReply(task.id, entry.request, entry.answer)
  const { request, unclear, answer } = entry
  const isOpen = entry.status === 'open'
  const title =
    request.kind === 'approval' ? t('step.approval', { tool: request.toolName }) : t('request.asks')
  return (
    <div className="request" role="group" aria-label={title} data-open={isOpen}>
      <Byline at={entry.at}>{title}</Byline>
      {request.kind === 'approval' ? (
        <ApprovalSubject request={request} />
      ) : isOpen ? (
        <QuestionForm questions={request.questions} reply={reply} />
      ) : (
        <SettledQuestions questions={request.questions} answer={answer} />
      )}
      {unclear.map((message) => (
        <div key={message.seq} className="outcome">
          <Byline at={message.at}>
            {t('request.unclear')} {message.by && t(`by.${message.by}`, { caller: callerOf(t, task) })}
          </Byline>
          <Parts taskId={task.id} of={message} />
        </div>
      ))}
      {isOpen && request.kind === 'approval' && <ApprovalButtons request={request} reply={reply} />}
      {!isOpen && <Outcome task={task} entry={entry} isOwn={reply.isOwn} />}
      {!isOpen && !reply.isOwn && <UnusedReply reply={reply} />}
    </div>
  )
}

const answersIn = (part: ShownPart) => ('answers' in part && part.answers) || []

function SettledQuestions({ questions, answer }: { questions: readonly Question[]; answer?: ShownMessage }) {
  const { t } = useServices()
  const answers = answer?.parts.flatMap(answersIn) ?? []
  return questions.map((question, index) => {
    const words = answers.filter(({ id }) => id === question.id).map(wordsOf)
    const labels = question.options?.map(({ label }) => label).join(' · ')
    return (
      <div key={index} className="question">
        <QuestionTitle question={question} />
        {labels && <p className="muted">{t('request.options', { labels })}</p>}
        {answers.length > 0 && (
          <div className="bubble">
            <PlainText text={words.join('\n') || t('request.skipped')} />
          </div>
        )}
      </div>
    )
  })
}

function Outcome({ task, entry, isOwn }: Props & { isOwn: boolean }) {
  const { t } = useServices()
  const { request, status, answer, granted } = entry
  if (!answer)
    return <p className="outcome muted">{t(status === 'ended' ? 'request.ended' : 'request.withdrawn')}</p>
  const verdict = granted === undefined ? 'answered' : granted ? 'allowed' : 'refused'
  const by = isOwn ? t('by.you') : answer.by && t(`by.${answer.by}`, { caller: callerOf(t, task) })
  // A bare yes or no says no more than the verdict, and answers that name their questions stand beside those.
  const isShownAbove = (part: ShownPart) =>
    request.kind === 'approval'
      ? 'text' in part && ['yes', 'no'].includes(part.text)
      : answersIn(part).length > 0 &&
        answersIn(part).every(({ id }) => request.questions.some((asked) => asked.id === id))
  return (
    <div className="outcome">
      <Byline at={answer.at}>
        <strong data-verdict={verdict}>{t(`request.${verdict}`)}</strong> {by}
      </Byline>
      {!answer.parts.every(isShownAbove) && (
        <div className="bubble">
          <Parts taskId={task.id} of={answer} except={isShownAbove} />
        </div>
      )}
    </div>
  )
}

/** What this operator had pressed or typed when the request was settled in another way. */
export function UnusedReply({ reply: { draft = [], sent } }: { reply: Reply }) {
  const { t } = useServices()
  const typed = draft.map(wordsOf).filter(Boolean).join('\n')
  if (!sent && !typed) return null
  const choice = t(sent?.text === 'yes' ? 'answer.allow' : 'answer.refuse')
  return (
    <div className="unused" role="alert">
      <p>{sent?.text ? t('request.choiceNotTaken', { choice }) : t('request.answerNotTaken')}</p>
      {typed && <Code text={typed} />}
    </div>
  )
}
