/** What a message demands of its conversation. The actor checks this just before it stores the message. */
import { isDeepStrictEqual } from 'node:util'
import type { Conversation } from '../../../machines/conversation.ts'
import { invalid } from '../../../machines/refusal.ts'
import type { Binding, RepositoryChoice } from '../../../machines/vocabulary.ts'
import type { AgentHost } from '../ports/agents.ts'

export interface Conditions {
  /** The conversation must have been opened before. */
  readonly mustExist?: boolean
  /** If the conversation exists, this must be its owner. */
  readonly owner?: string
  /** The caller's name for the session. A new conversation takes it as an alias, and an existing one must match it. */
  readonly sessionId?: string
  /** The workspace that a new conversation gets, and that an existing one must have. */
  readonly workspaceHint?: string
  /** The repository that a new conversation checks out, and that an existing one must have checked out. */
  readonly repository?: RepositoryChoice
}

/** Throws a `Refusal` unless the conversation meets the conditions. */
export async function checkConditions(
  { mustExist, owner, sessionId, workspaceHint, repository }: Conditions,
  conversation: Conversation,
  agents: AgentHost,
): Promise<void> {
  const { version, binding } = conversation
  const isForeign = owner !== undefined && owner !== conversation.owner
  if (version > 0 ? isForeign : mustExist) throw invalid('unknown contextId')
  if (!binding) return
  if (sessionId !== undefined && sessionId !== binding.sessionId && sessionId !== binding.sessionAlias) {
    throw invalid('DshSessionMismatch: private sessionId does not match the context session')
  }
  if (repository && !isDeepStrictEqual(repository, binding.repository)) {
    const has = binding.repository ? `${binding.repository.name} at ${binding.repository.ref}` : 'no checkout'
    throw invalid(`repository conflict: this conversation has ${has}. Start a new one`)
  }
  if (workspaceHint !== undefined && !(await isBoundTo(workspaceHint, binding, agents))) {
    throw invalid(
      `workspace conflict: context is bound to "${binding.workspaceHint ?? 'the default workspace'}"`,
    )
  }
}

async function isBoundTo(workspaceHint: string, binding: Binding, agents: AgentHost): Promise<boolean> {
  return workspaceHint === binding.workspaceHint || (await agents.locate(workspaceHint)).cwd === binding.cwd
}
