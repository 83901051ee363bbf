/** The node as a door sees it: commands and queries, and never the journal. An expected failure is a `Refusal`. */
import type { Conversation } from '../../machines/conversation.ts'
import type { ConversationKey } from '../../machines/ids.ts'
import type { Task, TaskUpdate } from '../../machines/task.ts'
import type { Caller, Message, Party, StoredFile } from '../../machines/vocabulary.ts'
import type { ByteRange } from '../journal/blobs.ts'
import type { TaskStore } from '../journal/journal.ts'
import type { Pacing } from './admission/pacing.ts'
import type { Acceptance, Answer, Submission } from './admission/submission.ts'
import type { Deliveries } from './delivery/deliveries.ts'
import type { Feed } from './feed.ts'
import type { PeerConversationStore } from './ports/peers.ts'
import type { HubGateway } from './supervisor/hub-gateway.ts'
import type { NodeState } from './supervisor/supervisor.ts'

export type { Delivery, TaskCursor, TaskPage, TaskQuery } from '../journal/journal.ts'

export interface Node {
  readonly tasks: TaskQueries
  readonly feed: Pick<Feed, 'onFact'>
  readonly deliveries: Pick<
    Deliveries,
    'serve' | 'order' | 'withdraw' | 'ofTask' | 'countIn' | 'hasRoom' | 'announce' | 'repeat'
  >
  readonly hub: HubGateway
  readonly pacing: Pacing
  readonly peerConversations: PeerConversationStore

  status(): NodeStatus

  /** Resolves once the task is on disk. Submissions to one conversation keep the order of these calls. */
  submit(submission: Submission): Promise<Acceptance>
  answer(answer: Answer): Promise<Acceptance>
  /** Repeating a cancellation is harmless. A task that ended in another way is refused. */
  cancel(task: Pick<Task, 'id' | 'conversationKey'>, by: Party): Promise<Task>

  conversation(key: ConversationKey): Promise<Conversation | undefined>
  /** The task that took this message before. A door asks before it refuses a message, since a repeat must get its task. */
  original(caller: Caller, message: Message): Promise<Task | undefined>

  /**
   * Yields the task's facts after `task.seq`, each once and in order, until it ends or `signal` aborts. `keep` can
   * strip the task of content that the follower does not need, before each fact is applied to it.
   */
  follow(task: Task, signal?: AbortSignal, keep?: (task: Task) => Task): AsyncGenerator<TaskUpdate, void>
  /** Follows the task until it has ended or needs input, or until `signal` aborts, and returns it as it then stands. */
  settled(task: Task, signal?: AbortSignal, keep?: (task: Task) => Task): Promise<Task>
}

export type TaskQueries = Pick<
  TaskStore,
  'get' | 'asOf' | 'byAlias' | 'list' | 'readMessage' | 'readArtifact'
> & {
  /** Reads a published file piece by piece, no faster than the result is consumed. */
  readFile(file: StoredFile, range?: ByteRange): AsyncIterable<Uint8Array>
}

export interface NodeStatus {
  readonly state: NodeState
  /** Why the node is not healthy. Safe to show to callers. */
  readonly problem?: string
  readonly slotsInUse: number
  readonly slotLimit: number
  readonly openTasks: number
  readonly liveAgents: number
  readonly loadedConversations: number
}
