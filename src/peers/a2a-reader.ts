/** Collects what a peer says about one task, in stream events and in snapshots, and derives the outcome. No I/O. */
import { Role, TaskState } from '@a2a-js/sdk'
import type { Message, StreamResponse, Task, TaskArtifactUpdateEvent, TaskStatus } from '@a2a-js/sdk'
import { z } from 'zod'
import type { PeerOutcome, RemoteTask } from '../../machines/peer-conversation.ts'
import { textOf, type Part } from '../../machines/vocabulary.ts'
import { fromWireParts } from '../common/a2a-wire.ts'
import { joinText, MAX_REPLY_BYTES, tooLarge } from './transport.ts'

export type Payload = NonNullable<StreamResponse['payload']>

/** An event is always new. A snapshot may repeat messages that were already read. */
type Source = 'event' | 'snapshot'

const FAILURES: Partial<Record<TaskState, string>> = {
  [TaskState.TASK_STATE_FAILED]: 'its task failed',
  [TaskState.TASK_STATE_CANCELED]: 'its task was canceled',
  [TaskState.TASK_STATE_REJECTED]: 'it rejected the task',
}

/** The data part by which another dsh-a2a-node identifies its question, so that an answer cannot hit a later one. */
const inputRequest = z.object({ data: z.object({ kind: z.enum(['question', 'approval']), id: z.string() }) })

/** The task that an event is about. A bare message is a complete reply, so any task that it names is ignored. */
export function taskIn(payload: Payload): RemoteTask | undefined {
  if (payload.$case === 'message') return undefined
  const taskId = payload.$case === 'task' ? payload.value.id : payload.value.taskId
  return taskId ? { taskId, contextId: payload.value.contextId || undefined } : undefined
}

export class A2aReader {
  #artifacts = new Map<string, Part[]>()
  /** The peer's messages since ours, in the order of their arrival. */
  readonly #messages: Part[][] = []
  readonly #known = new Set<string>()
  #messageBytes = 0
  #status: TaskStatus | undefined
  #reply: Message | undefined

  read(payload: Payload): void {
    switch (payload.$case) {
      case 'task':
        return this.#readTask(payload.value)
      case 'statusUpdate':
        return this.#readStatus(payload.value.status, 'event')
      case 'artifactUpdate':
        return this.#readArtifact(payload.value)
      case 'message':
        if (payload.value.role !== Role.ROLE_USER) this.#reply = payload.value
        return this.#keep(payload.value, 'event')
    }
  }

  /** Whether there is an outcome. Unlike `outcome`, it is cheap enough to ask after every event. */
  get isSettled(): boolean {
    const state = this.#status?.state ?? TaskState.TASK_STATE_UNSPECIFIED
    const { TASK_STATE_COMPLETED: completed, TASK_STATE_INPUT_REQUIRED: inputRequired } = TaskState
    return this.#reply !== undefined || state === completed || state === inputRequired || state in FAILURES
  }

  get needsAuthorization(): boolean {
    return !this.#reply && this.#status?.state === TaskState.TASK_STATE_AUTH_REQUIRED
  }

  /** Call this only once `isSettled` or `needsAuthorization` is true. */
  outcome(taskId = ''): PeerOutcome {
    const state = this.#status?.state ?? TaskState.TASK_STATE_UNSPECIFIED
    const last = fromWireParts((this.#reply ?? this.#status?.message)?.parts)
    const failure = FAILURES[state]
    if (failure)
      return { kind: 'failure', text: [failure, textOf({ parts: last })].filter(Boolean).join(': ') }
    if (this.needsAuthorization) return { kind: 'authorization', parts: last, question: { taskId } }
    if (state !== TaskState.TASK_STATE_INPUT_REQUIRED)
      return { kind: 'answer', parts: this.#everything(last), contextId: this.#reply?.contextId || undefined }
    // Another dsh-a2a-node puts its whole question in the status. Its earlier messages are only progress.
    const id = last.map((part) => inputRequest.safeParse(part).data?.data.id).find(Boolean)
    return { kind: 'question', parts: id ? last : this.#everything(last), question: { taskId, id } }
  }

  #readTask({ artifacts, history, status }: Task): void {
    // Some servers stream artifacts without storing them, so a snapshot without any must not clear them.
    if (artifacts.length > 0) {
      const keyOf = (id: string, index: number) => id || String(index)
      this.#artifacts = new Map(
        artifacts.map(({ artifactId, parts }, index) => [keyOf(artifactId, index), fromWireParts(parts)]),
      )
    }
    const ours = history.findLastIndex(({ role }) => role === Role.ROLE_USER)
    for (const message of history.slice(ours + 1)) this.#keep(message, 'snapshot')
    this.#readStatus(status, 'snapshot')
  }

  #readStatus(status: TaskStatus | undefined, source: Source): void {
    this.#status = status ?? this.#status
    if (status?.message) this.#keep(status.message, source)
  }

  #readArtifact({ artifact, append }: TaskArtifactUpdateEvent): void {
    if (!artifact) return
    const parts = (append && this.#artifacts.get(artifact.artifactId)) || []
    for (const part of fromWireParts(artifact.parts)) parts.push(part)
    this.#artifacts.set(artifact.artifactId, parts)
  }

  #keep(message: Message, source: Source): void {
    // Another dsh-a2a-node announces each tool call in a message, which is not part of the answer.
    if (message.role === Role.ROLE_USER || message.metadata?.toolName) return
    const parts = fromWireParts(message.parts)
    // Some servers give every message of a task the same id.
    const key = JSON.stringify([message.messageId, parts])
    if (source === 'snapshot' && this.#known.has(key)) return
    if ((this.#messageBytes += key.length) > MAX_REPLY_BYTES) throw tooLarge()
    this.#known.add(key)
    this.#messages.push(parts)
  }

  /** The whole reply. If there are artifacts, earlier messages were only progress. Otherwise they are the result. */
  #everything(last: readonly Part[]): Part[] {
    const results = [...this.#artifacts.values()].flatMap(joinText)
    if (results.length === 0) return withoutRepeats(this.#messages)
    const text = textOf({ parts: results })
    return [...results, ...last.filter((part) => !('text' in part && part.text === text))]
  }
}

/** Joins messages without duplicating text. Servers send deltas, or a growing text, or deltas and then the whole. */
function withoutRepeats(messages: readonly Part[][]): Part[] {
  const last = messages.at(-1) ?? []
  // Data before the last message is how servers report their tool calls.
  const earlier = messages.slice(0, -1).map((parts) => parts.filter((part) => !('data' in part)))
  const texts = [...earlier, last].map((parts) => textOf({ parts }))
  const compact = (text: string) => text.replaceAll(/\s/g, '')
  const isRestated = compact(texts.at(-1)!).includes(compact(texts.slice(0, -1).join('')))
  const isGrowing = texts.every((text, index) => text.startsWith(texts[index - 1] ?? ''))
  return [...earlier.flat().filter((part) => !('text' in part && (isRestated || isGrowing))), ...last]
}
