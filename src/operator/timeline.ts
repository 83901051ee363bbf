/** Reads one conversation: its state and tasks, and for `history` an outline of their facts. */
import type { OpenTask } from '../../machines/conversation.ts'
import type { Recorded } from '../../machines/facts.ts'
import type { ConversationKey } from '../../machines/ids.ts'
import { describeRequest } from '../../machines/input.ts'
import { Refusal } from '../../machines/refusal.ts'
import { agentOfOwner, principalOf, TASK_STATES } from '../../machines/vocabulary.ts'
import type { TaskCursor } from '../journal/journal.ts'
import type { BulkyFact } from '../journal/overview.ts'
import type { Timeline, TimelineFact } from './api.ts'
import type { Core } from './core.ts'
import { encodeCursor } from './requests.ts'
import { describeMessage, taskRows } from './task-views.ts'

const TASKS_PER_PAGE = 20
const MAX_DETAIL_LENGTH = 500

/** A conversation's machine, and one page of its tasks. */
export async function readConversation(core: Core, key: ConversationKey, now: number, after?: TaskCursor) {
  const { overview } = core.journal
  const [conversation] = await overview.summaries([key])
  if (!conversation) throw new Refusal('taskNotFound', `no conversation has the key ${key}`)
  const { owner, contextId, binding } = conversation
  const { tasks, next } =
    contextId === undefined
      ? { tasks: [] }
      : await overview.latest({ owner, contextId, states: TASK_STATES, after, limit: TASKS_PER_PAGE })
  const snapshot = core.snapshot(key)
  const current = (snapshot?.context.conversation ?? (await core.journal.conversations.load(key)))?.tasks[0]
  return {
    conversationKey: key,
    contextId,
    agent: agentOfOwner(owner),
    binding,
    machine: snapshot?.value ?? storedState(current),
    currentTaskId: current?.id,
    tasks: await taskRows(core.journal, tasks, now),
    next: encodeCursor(next),
  }
}

export async function readTimeline(
  core: Core,
  key: ConversationKey,
  now: number,
  after?: TaskCursor,
): Promise<Timeline> {
  const { currentTaskId, ...page } = await readConversation(core, key, now, after)
  const outlineOf = async (taskId?: string) =>
    present(await core.journal.overview.outline(taskId ?? key), taskId)
  const ofTasks = (await Promise.all(page.tasks.map(({ id }) => outlineOf(id)))).flat()
  const firstSeq = page.next ? Math.min(...ofTasks.map(({ seq }) => seq)) : 0
  // The newest page takes all later bindings, and the oldest all earlier ones. A binding just ahead of a task goes with it.
  const lastSeq = after ? Math.max(...ofTasks.map(({ seq }) => seq)) : Infinity
  const bindings = (await outlineOf()).filter(({ seq }) => seq >= firstSeq - 1 && seq <= lastSeq)
  return { ...page, facts: [...bindings, ...ofTasks].toSorted((a, b) => a.seq - b.seq) }
}

/**
 * The machine's state for a conversation that this node does not hold: it is at rest, or on another replica,
 * or the node is stopped.
 */
function storedState(current: OpenTask | undefined): Timeline['machine'] {
  if (!current) return { task: 'idle', agent: 'cold' }
  if (current.parkedAt !== undefined) return { task: 'inputRequired', agent: 'cold' }
  return { task: current.turnOpen ? 'working' : 'submitted', agent: 'cold' }
}

/** An answer is stored piece by piece, and shown as one fact in the place of its last piece. */
function present(facts: readonly (Recorded | BulkyFact)[], taskId?: string): TimelineFact[] {
  const pieces = facts.filter(({ type }) => type === 'answerWritten')
  const last = pieces.at(-1)
  const answer = pieces.map(detailOf).join('') + (last && 'last' in last && !last.last ? '…' : '')
  return facts
    .filter((fact) => fact.type !== 'answerWritten' || fact === last)
    .map((fact) => ({
      seq: fact.seq,
      at: 'at' in fact ? fact.at : undefined,
      type: fact.type,
      taskId,
      detail: shorten(fact === last ? answer : detailOf(fact)),
      by: 'by' in fact ? fact.by : undefined,
    }))
}

function detailOf(fact: Recorded | BulkyFact): string {
  if ('bytes' in fact) return sizeOf(fact)
  switch (fact.type) {
    case 'sessionBound':
      return fact.cause === 'firstTask' ? fact.binding.sessionId : `${fact.binding.sessionId} (${fact.cause})`
    case 'taskAccepted':
      return principalOf(fact.caller)
    case 'messageReceived':
      return 'blob' in fact.message ? sizeOf(fact.message.blob) : describeMessage(fact.message)
    case 'taskHeld':
      return fact.byTaskId ?? ''
    case 'answerWritten':
      return fact.text
    case 'toolCalled':
      return fact.summary ? `${fact.name}: ${fact.summary}` : fact.name
    case 'toolReturned':
      return `${fact.name}: ${fact.succeeded ? 'succeeded' : 'failed'}`
    case 'todosWritten':
      return fact.todos.map(({ content, status }) => `${content} (${status})`).join('; ')
    case 'jobsChanged':
      return fact.jobs.map(({ summary }) => summary).join('; ')
    case 'artifactPublished':
      return fact.artifact.name
    case 'inputRequested':
      return describeRequest(fact.request)
    case 'historySaved':
      return String(fact.length)
    case 'taskEnded':
      return fact.failure ? `${fact.state}: ${fact.failure.message}` : fact.state
    case 'backgroundChanged':
      return fact.toolName ?? ''
    case 'usageRecorded':
      return `${fact.usage.inputTokens + fact.usage.cacheReadTokens} + ${fact.usage.outputTokens}`
    case 'stepFinished':
    case 'timeWorked':
      return `${Math.round(fact.workedMs / 1000)} s`
    case 'inputResolved':
      if (fact.granted === undefined) return ''
      return fact.granted ? 'approved' : 'refused'
    case 'erasureBegun':
    case 'erased':
    case 'turnPaused':
    case 'turnInterrupted':
    case 'workStarted':
      return ''
  }
}

function sizeOf({ bytes }: { bytes: number }): string {
  return `[${Math.round(bytes / 1000)} kB]`
}

function shorten(text: string): string {
  if (text.length <= MAX_DETAIL_LENGTH) return text
  return `${text.slice(0, MAX_DETAIL_LENGTH - 1).replace(/\p{Cs}$/u, '')}…`
}
