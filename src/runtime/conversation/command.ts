/** Commands for a conversation's actor. They are plain data, so that they can be passed to another replica. */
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

/**
 * Turns a command into the machine's request, or throws a `Refusal`. It checks the command's conditions and budget, and
 * chooses a new conversation's binding. The actor handles nothing else meanwhile, so the checks cannot go stale.
 */
export async function completeRequest(
  command: Command,
  conversation: Conversation,
  services: Services,
): Promise<Request> {
  const { agents, slots } = services
  const { conditions } = command
  const agent = agentToRun(command, conversation)
  if (agent !== undefined) agents.checkAgent(agent)
  if (conditions) await hidingHostErrors(checkConditions(conditions, conversation, agents), services)
  if (command.type !== 'submit') return command
  if (answeredBy(conversation, command)) throw new Refusal('answerExpected', 'a task waits for this answer')
  const { task, message } = command
  await services.tokenBudgets.admit(task.caller)
  const binding =
    conversation.binding ?? (await hidingHostErrors(bind(task.caller, conditions, services), services))
  if (command.needsFreeSlot && conversation.tasks.length === 0 && !slots.reserve(task.taskId)) {
    throw new Refusal('queueFull', 'no slot is free')
  }
  return { type: 'submit', task, message, binding }
}

/**
 * The named agent that must still be in the settings. Only a message needs it: a removed agent's tasks can be
 * cancelled.
 */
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

/** An error from the agent host may name paths, so it is logged and the caller gets a general refusal. */
async function hidingHostErrors<Result>(placing: Promise<Result>, { log }: Services): Promise<Result> {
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
