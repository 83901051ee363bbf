/** A request for approval: exactly what the agent wants to run, and the buttons that decide it. */
import { Button } from '@deepseek-ai/dsh-client-ui-primitives'
import type { ApprovalRequest } from '../../../../machines/vocabulary.ts'
import { isMapping } from '../../../common/json.ts'
import { useServices } from '../services.ts'
import { Problem } from '../ui/problem.tsx'
import { useGuardedPress } from '../use-guarded-press.ts'
import { Code, PlainText, spellHidden } from './text.tsx'
import type { Reply } from './use-reply.ts'

const SHORT_LENGTH = 80

/** Each argument is shown under its name, and a text as its own lines instead of as JSON. */
export function ApprovalSubject({ request }: { request: ApprovalRequest }) {
  const { reason, arguments: given } = request
  return (
    <>
      {reason && <PlainText text={reason} />}
      {isMapping(given) ? (
        <dl className="arguments">
          {Object.entries(given).map(([name, value]) => (
            <Argument key={name} name={name} text={textOf(value)} />
          ))}
        </dl>
      ) : (
        given !== undefined && <Code text={textOf(given)} />
      )}
    </>
  )
}

/** A short argument takes one row, which leaves the command in view beside the buttons. */
function Argument({ name, text }: { name: string; text: string }) {
  const isShort = name !== 'command' && text.length <= SHORT_LENGTH && !text.includes('\n')
  return (
    <div data-short={isShort}>
      <dt>{spellHidden(name)}</dt>
      <dd>{isShort ? spellHidden(text) : <Code text={text} />}</dd>
    </div>
  )
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2)
}

/** The next request can take this one's place while the pointer is on its way, so a press that comes too soon is ignored. */
export function ApprovalButtons({ request, reply }: { request: ApprovalRequest; reply: Reply }) {
  const { t } = useServices()
  const guarded = useGuardedPress(request.id)
  return (
    <div className="actions">
      <Problem error={reply.error} />
      <Button size="sm" variant="outline" {...guarded(() => reply.send({ text: 'no' }))}>
        {t('answer.refuse')}
      </Button>
      <Button size="sm" variant="primary" {...guarded(() => reply.send({ text: 'yes' }))}>
        {t('answer.allow')}
      </Button>
    </div>
  )
}
