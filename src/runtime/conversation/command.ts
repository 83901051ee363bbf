/** Commands for a conversation's actor. They are plain data, and lack only what the conversation itself decides. */
import type { Conversation } from '../../../machines/conversation.ts'
import type { Request } from '../../../machines/conversation/events.ts'
import { answeredBy, type MayAnswer } from '../../../machines/implicit-answer.ts'
import { Refusal } from '../../../machines/refusal.ts'
import type { Binding, Caller } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { Append } from '../../journal/journal.ts'
import { checkConditions, type Conditions } from '../admission/conditions.ts'
import { newSessionId } from '../identity.ts'
import type { Services } from '../services.ts'

type Submit = Omit<Extract<Request, { type: 'submit' }>, 'binding'> & {
  readonly mayAnswer?: MayAnswer
  readonly needsFreeSlot?: boolean
}

export type Command = (Submit | Exclude<Request, { type: 'submit' }>) &
  Pick<Append, 'receipt' | 'deliveries'> & { readonly conditions?: Conditions }

/** Admits a command, in its conversation's turn, and gives the first task the binding that it brings with it. */
export async function completeRequest(
  command: Command,
  conversation: Conversation,
  services: Services,
): Promise<Request> {
  const { agents, slots } = services
  const { conditions } = command
  const agent = agentToRun(command, conversation)
  if (agent !== undefined) agents.checkAgent(agent)
  if (conditions) await orUnplaced(checkConditions(conditions, conversation, agents), services)
  if (command.type !== 'submit') return command
  if (answeredBy(conversation, command)) throw new Refusal('answerExpected', 'a task waits for this answer')
  const { task, message } = command
  await services.tokenBudgets.admit(task.caller)
  const binding =
    conversation.binding ?? (await orUnplaced(bind(task.caller, conditions, services), services))
  if (command.needsFreeSlot && conversation.tasks.length === 0 && !slots.reserve(task.taskId)) {
    throw new Refusal('queueFull', 'no slot is free')
  }
  return { type: 'submit', task, message, binding }
}

/** Only a message needs its agent to be there. A removed agent's tasks can still be cancelled. */
function agentToRun(command: Command, { tasks }: Conversation): Caller['agent'] {
  if (command.type === 'submit') return command.task.caller.agent
  return command.type === 'answer' ? tasks[0]?.caller.agent : undefined
}

async function bind(
  caller: Caller,
  { workspaceHint, repository, sessionId: sessionAlias }: Conditions = {},
  { agents, clock }: Services,
): Promise<Binding> {
  const placement = await (workspaceHint
    ? agents.locate(workspaceHint, caller.agent)
    : agents.place(caller, repository))
  return { ...placement, workspaceHint, repository, sessionAlias, sessionId: newSessionId(clock.now()) }
}

/** The host's own faults may name paths, so the caller is told only that there was one. */
async function orUnplaced<Result>(placing: Promise<Result>, { log }: Services): Promise<Result> {
  try {
    return await placing
  } catch (error) {
    if (error instanceof Refusal) throw error
    log.error('could not place a conversation', { error: describeError(error) })
    throw new Refusal(
      'unavailable',
      "the node has no place to run the conversation. The node's log has the cause",
    )
  }
}
