/** Commands for a conversation's actor. They are plain data, and lack only what the conversation itself decides. */
import type { Conversation } from '../../../machines/conversation.ts'
import type { Request } from '../../../machines/conversation/events.ts'
import { answeredBy, type MayAnswer } from '../../../machines/implicit-answer.ts'
import { Refusal } from '../../../machines/refusal.ts'
import type { Binding } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { Append } from '../../journal/journal.ts'
import { newSessionId } from '../identity.ts'
import type { Services } from '../services.ts'

type Submit = Omit<Extract<Request, { type: 'submit' }>, 'binding'> & {
  readonly placement?: Omit<Binding, 'sessionId'>
  readonly mayAnswer?: MayAnswer
}

export type Command = (Submit | Exclude<Request, { type: 'submit' }>) & Pick<Append, 'receipt' | 'deliveries'>

/** Gives a conversation's first task the binding that it brings with it. */
export async function completeRequest(
  command: Command,
  conversation: Conversation,
  { agents, clock, log }: Services,
): Promise<Request> {
  if (command.type !== 'submit') return command
  if (answeredBy(conversation, command)) throw new Refusal('answerExpected', 'a task waits for this answer')
  const { task, message } = command
  try {
    const binding = conversation.binding ?? {
      ...(command.placement ?? (await agents.place(task.caller))),
      sessionId: newSessionId(clock.now()),
    }
    return { type: 'submit', task, message, binding }
  } catch (error) {
    if (error instanceof Refusal) throw error
    log.error('could not place a conversation', { error: describeError(error) })
    throw new Refusal(
      'unavailable',
      "the node has no place to run the conversation. The node's log has the cause",
    )
  }
}
