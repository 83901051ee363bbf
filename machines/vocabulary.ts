/** The values that facts are made of. All of them are stored, so changing one needs a migration. */
import { SessionId, type TaskId } from './ids.ts'

export type Json = null | boolean | number | string | readonly Json[] | JsonObject
export type JsonObject = { readonly [key: string]: Json | undefined }

/** Ordered from the least access to the most. */
export const ACCESS_LEVELS = ['workspace', 'sandbox', 'full'] as const
export type Access = (typeof ACCESS_LEVELS)[number]

/** Who sent a message, as the transport proved it. Never taken from message metadata. */
export interface Caller {
  readonly door: 'a2a' | 'hub' | 'operator'
  readonly tenant: string
  readonly authenticated: boolean
  readonly id: string
  readonly access: Access
  /** The id of the named agent that the message is for. The default agent has none. */
  readonly agent?: string
}

/** Who gave a command: the task's own caller, an operator in the panel or on the command line, or the node by a rule. */
export const PARTIES = ['caller', 'panel', 'cli', 'node'] as const
export type Party = (typeof PARTIES)[number]

/** A2A's part in its JSON form, where `raw` is base64. */
export type Part = (
  | { readonly text: string }
  | { readonly raw: string }
  | { readonly url: string }
  | { readonly data: Json }
) & { readonly mediaType?: string; readonly filename?: string; readonly metadata?: JsonObject }

export interface Message {
  readonly messageId: string
  readonly parts: readonly Part[]
  readonly metadata?: JsonObject
  readonly extensions?: readonly string[]
  readonly referenceTaskIds?: readonly string[]
  /** The sender takes no answer but JSON. */
  readonly acceptsOnlyJson?: true
}

/** A published file that is too large to send inline. Each door tells its callers how to fetch it. */
export interface StoredFile {
  readonly blob: BlobRef
  readonly filename: string
  readonly mediaType: string
}

export type ArtifactPart = Part | StoredFile

/** A result that the agent published beside its answer. */
export interface Artifact<Content = ArtifactPart> {
  readonly artifactId: string
  readonly name: string
  readonly description?: string
  readonly parts: readonly Content[]
}

/** Bytes that the journal keeps outside its facts, for as long as it keeps their task. */
export interface BlobRef {
  readonly taskId: TaskId
  /** Tells apart the blobs of one task. */
  readonly name: string
  readonly bytes: number
}

/** One of the operator's repositories, as a caller has asked for it. */
export interface RepositoryChoice {
  readonly name: string
  readonly ref: string
}

/** The dsh session that a conversation is bound to, and where it runs. */
export interface Binding {
  readonly sessionId: SessionId
  readonly cwd: string
  readonly presetId: string | null
  /** How the caller named the workspace, if it chose one. */
  readonly workspaceHint?: string
  /** What `cwd` is a checkout of, if it is one. */
  readonly repository?: RepositoryChoice
  /** The caller's own name for the session. Never used as a dsh session id. */
  readonly sessionAlias?: string
}

/**
 * Stands in for an imported binding that could not be read: the conversation has history, but its session is
 * unknown.
 */
export const UNKNOWN_BINDING: Binding = { sessionId: SessionId(''), cwd: '', presetId: null }

export function isUnknown(binding: Binding): boolean {
  return binding.sessionId === UNKNOWN_BINDING.sessionId
}

export interface Question {
  readonly id: string
  readonly question: string
  readonly header?: string
  readonly options?: readonly { readonly label: string; readonly description?: string }[]
  readonly multiSelect?: boolean
}

/** A question ends the agent's turn, so it can go on waiting after the agent is evicted or the node restarts. */
export interface QuestionRequest {
  readonly kind: 'question'
  readonly id: string
  readonly questions: readonly Question[]
}

/** An approval holds back one tool call. If the agent is unloaded meanwhile, a yes runs that call in a new turn. */
export interface ApprovalRequest {
  readonly kind: 'approval'
  readonly id: string
  readonly toolName: string
  readonly reason?: string
  readonly arguments?: Json
  /** How many answers so far were neither yes nor no. */
  readonly unclearAnswers?: number
}

export type InputRequest = QuestionRequest | ApprovalRequest

export interface Usage {
  readonly inputTokens: number
  readonly outputTokens: number
  readonly cacheReadTokens: number
  readonly reasoningTokens: number
}

/** A span's place in a trace, as W3C Trace Context writes it. */
export interface TraceContext {
  readonly traceparent: string
  readonly tracestate?: string
}

/** The trace context of a task's own span. */
export interface TaskTrace extends TraceContext {
  /** The `traceparent` that its caller sent. */
  readonly parent?: string
}

/** Why a task ended badly. The message is safe to show to its caller. */
export interface Failure {
  readonly code: string
  readonly message: string
}

export const OPEN_STATES = ['submitted', 'working', 'input-required'] as const
export const TERMINAL_STATES = ['completed', 'failed', 'canceled', 'rejected'] as const
export const TASK_STATES = [...OPEN_STATES, ...TERMINAL_STATES] as const

export type TerminalState = (typeof TERMINAL_STATES)[number]
export type TaskState = (typeof TASK_STATES)[number]

export function isTerminal(state: TaskState): state is TerminalState {
  return (TERMINAL_STATES as readonly TaskState[]).includes(state)
}

/**
 * The owner is the scope of a caller's tasks, conversations and message ids. The caller's id always comes last,
 * so that one search by suffix finds a caller under every named agent.
 */
export function ownerOf({ door, tenant, authenticated, agent, id }: Caller): string {
  return JSON.stringify([door, tenant, authenticated, ...(agent === undefined ? [] : [agent]), id])
}

/** The inverse of `ownerOf`. An owner does not record access, so the caller gets the lowest level. */
export function callerOfOwner(owner: string): Caller {
  const [door, tenant, authenticated, ...names] = JSON.parse(owner) as [
    Caller['door'],
    string,
    boolean,
    ...string[],
  ]
  return { door, tenant, authenticated, id: names.at(-1) ?? '', agent: names.at(-2), access: 'workspace' }
}

/** The agent whose conversation has this owner. */
export function agentOfOwner(owner: string | undefined): Caller['agent'] {
  return owner === undefined ? undefined : callerOfOwner(owner).agent
}

/**
 * A principal is the unit that limits and fairness apply to. It omits the tenant and the agent, which callers
 * choose.
 */
export function principalOf(caller: Caller): string {
  return `${caller.door}:${caller.id}`
}

/** Replaces each stored file in the artifact with an ordinary A2A part. */
export function withFilesAs(partFor: (file: StoredFile) => Part, artifact: Artifact): Artifact<Part> {
  return { ...artifact, parts: artifact.parts.map((part) => ('blob' in part ? partFor(part) : part)) }
}

export function principalOfOwner(owner: string): string {
  const fields = JSON.parse(owner) as string[]
  return `${fields[0]}:${fields.at(-1)}`
}

export function textOf(message: Pick<Message, 'parts'>, separator = '\n'): string {
  return message.parts.flatMap((part) => ('text' in part ? [part.text] : [])).join(separator)
}
