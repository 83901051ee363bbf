/** The ways in which the node itself ends a task. Clients match on these codes and texts. */
import type { Failure } from './vocabulary.ts'

export const HISTORY_UNAVAILABLE = 'A2A_HISTORY_UNAVAILABLE'

export function historyUnavailable(cause: string): Failure {
  return {
    code: HISTORY_UNAVAILABLE,
    message:
      `${HISTORY_UNAVAILABLE}: ${cause}. The conversation keeps its binding and works again ` +
      'once an operator restores the session, or resets the conversation.',
  }
}

export const ERASED: Failure = {
  code: HISTORY_UNAVAILABLE,
  message:
    `${HISTORY_UNAVAILABLE}: this conversation was erased. Start a new one, ` +
    'or have an operator reset this one.',
}

export const NODE_RESTARTED: Failure = { code: 'NODE_RESTARTED', message: 'node restarted' }

export const NODE_RESTORED: Failure = {
  code: 'NODE_RESTORED',
  message:
    'the node was restored from a backup that was made while this task was open. ' +
    'The task may have run since, so check before sending it again',
}

export function outcomeUnknown(toolNames: readonly string[]): Failure {
  const message = `${NODE_RESTARTED.message} while a call of ${toolNames.join(' and ')} was under way, and its outcome is unknown`
  return { code: NODE_RESTARTED.code, message }
}

export const MAX_CONTINUATIONS = 3

export const NO_PROGRESS: Failure = {
  code: NODE_RESTARTED.code,
  message: `${NODE_RESTARTED.message}, and the task was continued ${MAX_CONTINUATIONS} times in a row with no progress`,
}

export const QUEUE_TIMEOUT: Failure = {
  code: 'QUEUE_TIMEOUT',
  message: 'no slot became free in time, so nothing was run',
}

export function conversationTooLarge(maxBytes: number): Failure {
  return {
    code: 'CONVERSATION_TOO_LARGE',
    message:
      `the conversation takes more than ${maxBytes} bytes of memory, the most that this node gives one. ` +
      'Start a new one. This one works again on a node with a larger heap',
  }
}

export const TURN_TIMEOUT: Failure = {
  code: 'TURN_TIMEOUT',
  message: 'the agent ran past the turn timeout and was stopped',
}

export const INPUT_TIMEOUT: Failure = {
  code: 'INPUT_TIMEOUT',
  message: "the agent's request for input was not answered in time",
}

export const CHAT_TIMEOUT: Failure = {
  code: INPUT_TIMEOUT.code,
  message:
    'a turn that an operator began in this conversation did not end in time, so the task could not go on',
}

export function invalidOutput(problems: string): Failure {
  const message = `INVALID_OUTPUT: the agent was corrected twice, and its answer is still not what was asked for: ${problems}`
  return { code: 'INVALID_OUTPUT', message }
}

export const BUDGET_EXCEEDED = 'BUDGET_EXCEEDED'

export function budgetExceeded(cause: string): Failure {
  return { code: BUDGET_EXCEEDED, message: `${BUDGET_EXCEEDED}: ${cause}` }
}

export const AGENT_UNAVAILABLE: Failure = {
  code: 'AGENT_UNAVAILABLE',
  message: "the agent could not be started. The node's log has the cause",
}

export function agentUnavailable(cause: string): Failure {
  return { code: AGENT_UNAVAILABLE.code, message: `the agent could not be started: ${cause}` }
}

const UNRESPONSIVE_REMEDY = 'The conversation works again once it does, or once the node is restarted'

export const AGENT_NEVER_OPENED = agentUnavailable(
  `dsh has not finished opening it in time. ${UNRESPONSIVE_REMEDY}`,
)

export const AGENT_NEVER_CLOSED = agentUnavailable(
  `dsh has not finished closing the previous one in time. ${UNRESPONSIVE_REMEDY}`,
)

export function workspaceUnavailable(cause: string, remedy: string): Failure {
  return { code: 'WORKSPACE_UNAVAILABLE', message: `WORKSPACE_UNAVAILABLE: ${cause}. ${remedy}.` }
}

export const WORKSPACE_MISSING = workspaceUnavailable(
  "this conversation's files are not on this node",
  'It works again once an operator restores them or gives every replica the same storage, or resets it',
)
