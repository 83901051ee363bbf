/** Decides whether a push is a repeat, an answer or a new task. Intake then decides whether to accept it. */
import { hash, randomUUID } from 'node:crypto'
import { isDeepStrictEqual } from 'node:util'
import { invalid, taskNotFound, wrongState } from '../../../machines/refusal.ts'
import type { Task } from '../../../machines/task.ts'
import { isTerminal, ownerOf, type Access, type Message } from '../../../machines/vocabulary.ts'
import { agentNamed } from '../../common/agents.ts'
import { choiceOf } from '../../common/repositories.ts'
import type { Answer, Submission } from '../../runtime/admission/submission.ts'
import type { Node } from '../../runtime/node.ts'
import { traceContextIn } from '../../runtime/ports/tracer.ts'
import { wholeTask } from '../../runtime/whole-task.ts'
import type { Push } from './pushes.ts'
import { COORDINATOR, UNRESOLVED } from './wire.ts'

export type Route =
  | { readonly repeats: Task }
  | { readonly answer: Answer }
  | { readonly submission: Submission }

export interface RoutingRules {
  readonly access: Access
  readonly contextPolicy: 'server' | 'client'
  readonly queueTimeoutMs: number | null
}

/** Throws a `Refusal`. */
export async function route(node: Node, rules: RoutingRules, received: Push): Promise<Route> {
  if (received.problem) throw invalid(received.problem)
  const named = received.taskId === undefined ? undefined : await node.tasks.byAlias(received.taskId)
  const agent = received.agent === undefined ? named?.caller.agent : agentNamed(received.agent)
  const push = { ...received, caller: { ...received.caller, access: rules.access, ...(agent && { agent }) } }
  if (push.workspace !== undefined && rules.access !== 'full') {
    throw invalid("this node's hub.access gives each caller a directory of its own, so it takes no workspace")
  }
  if (push.parts.length === 0) throw invalid('empty prompt')
  if (push.taskId === UNRESOLVED) throw invalid(`taskId ${UNRESOLVED} is reserved for refusals`)
  const message = messageOf(push, named)
  const isRetry = push.source === 'taskDispatched' && named?.state === 'rejected'
  const known = isRetry ? undefined : named

  if (known && !(await mayAddress(node, push, known))) throw taskNotFound()
  const isOfAgent = named?.caller.agent === agent
  if (known && !isOfAgent) throw invalid('metadata.agent does not match the referenced task')
  if (known && push.contextId !== undefined && push.contextId !== known.contextId) {
    throw invalid('contextId does not match the referenced task')
  }

  const repeats =
    known && (await repeatsDispatch(node, push, known)) ? known : await node.original(push.caller, message)
  if (repeats) return { repeats }
  if (push.taskId !== undefined && !named && push.source !== 'taskDispatched') {
    throw taskNotFound()
  }

  const { caller } = push
  const contextId = known?.contextId ?? push.contextId ?? (isOfAgent ? named?.contextId : undefined)
  const conditions = {
    mustExist: contextId !== undefined && rules.contextPolicy === 'server' && push.source !== 'payload',
    owner: requiredOwner(push),
    sessionId: push.sessionId,
    workspaceHint: push.workspace,
    repository: choiceOf(push.repository, push.workspace),
  }
  // A late answer must not run as a task of its own.
  if (known && (!isTerminal(known.state) || push.questionId !== undefined)) {
    if (known.state !== 'input-required') throw wrongState(known.state)
    return { answer: { caller, message, conditions, task: known, requestId: push.questionId } }
  }
  const submission = {
    caller,
    message,
    conditions,
    contextId,
    queueTimeoutMs: rules.queueTimeoutMs,
    needsFreeSlot: rules.queueTimeoutMs === 0,
    alias: known ? randomUUID() : await aliasOf(node, push),
    trace: traceContextIn((name) => push[name]),
    origin: { source: push.source, correlationId: push.correlationId, previousTaskId: known?.alias },
  }
  return { submission }
}

/**
 * The hub broadcasts ids to every node, so knowing an id proves nothing. Only the coordinator may address any
 * task.
 */
function requiredOwner({ caller }: Push): string | undefined {
  return caller.id === COORDINATOR.id ? undefined : ownerOf(caller)
}

/** The owner of a conversation with a task never changes, so this check cannot go stale before the push is stored. */
async function mayAddress(node: Node, push: Push, { conversationKey }: Task): Promise<boolean> {
  const owner = requiredOwner(push)
  return owner === undefined || owner === (await node.conversation(conversationKey))?.owner
}

/**
 * A `taskDispatched` push has no message id, so one is derived from its content and from the question or
 * rejection that it follows.
 */
function messageOf(
  { messageId, taskId, parts, correlationId, delegationHops }: Push,
  named: Task | undefined,
): Message {
  const metadata = correlationId || delegationHops ? { correlationId, delegationHops } : undefined
  if (messageId !== undefined) return { messageId, parts, metadata }
  const occasion = named?.state === 'rejected' ? named.id : named?.inputRequest && named.history.length
  return { messageId: `dispatch:${hash('sha256', JSON.stringify([taskId, parts, occasion]))}`, parts }
}

/**
 * Whether a dispatch repeats an earlier message. A task that waits for input may need the same answer twice, so
 * then only its first prompt counts as a repeat.
 */
async function repeatsDispatch(
  node: Node,
  { source, parts, questionId }: Push,
  task: Task,
): Promise<boolean> {
  if (source !== 'taskDispatched') return false
  const { state, history } = await wholeTask(node.tasks, { ...task, artifacts: [] })
  const earlier = state === 'input-required' ? history.slice(0, questionId ? 0 : 1) : history
  return earlier.some((entry) => entry.from === 'caller' && isDeepStrictEqual(entry.message.parts, parts))
}

async function aliasOf(node: Node, { taskId, proposedTaskId }: Push): Promise<string> {
  if (taskId !== undefined) return taskId
  if (proposedTaskId === undefined || proposedTaskId === UNRESOLVED) return randomUUID()
  return (await node.tasks.byAlias(proposedTaskId)) ? randomUUID() : proposedTaskId
}
