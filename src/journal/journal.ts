/** What the rest of the node may ask of the journal. */
import type { BulkyArtifact, BulkyMessage } from '../../machines/bulk.ts'
import type { Conversation } from '../../machines/conversation.ts'
import type { Recorded, TaskFact } from '../../machines/facts.ts'
import type { ConversationKey, TaskId } from '../../machines/ids.ts'
import type { Task, TaskUpdate } from '../../machines/task.ts'
import type { Artifact, JsonObject, Message } from '../../machines/vocabulary.ts'
import type { BlobStore } from './blobs.ts'
import type { ClusterStore, Lease } from './cluster.ts'
import type { ConversationScan } from './conversation-scan.ts'
import type { ErasureStore } from './erasure.ts'
import type { FaultListener } from './faults.ts'
import type { Overview } from './overview.ts'
import type { PeerConversationStore } from './peer-conversations.ts'
import type { SharedSessionSearch } from './postgres/session-search.ts'
import type { Prune } from './pruning.ts'
import type { SearchStore } from './search/search.ts'
import type { TaskPage, TaskQuery } from './task-query.ts'
import type { UsageStore } from './usage.ts'
import type { WorkspaceFileStore } from './workspace-files.ts'

export type { TaskCursor, TaskPage, TaskQuery } from './task-query.ts'

/** Any read rejects with `UnreadableRecord` if it meets such a record, and with `JournalUnusable` if the store fails. */
export interface Journal {
  readonly conversations: ConversationStore
  readonly tasks: TaskStore
  readonly blobs: BlobStore
  readonly deliveries: DeliveryStore
  readonly peerConversations: PeerConversationStore
  readonly workspaceFiles: WorkspaceFileStore
  readonly usage: UsageStore
  readonly overview: Overview
  readonly search: SearchStore
  readonly prune: Prune
  readonly erasure: ErasureStore
  readonly scan: ConversationScan
  /** Only a journal that replicas share holds dsh's sessions. */
  readonly sharedSessions?: SharedSessionSearch
  /** Only a journal that replicas share has leases and an inbox. */
  readonly cluster?: ClusterStore
  /**
   * Calls the listener each time that the store itself fails: at a read or a commit, or at once when the lock
   * keeper or the writer thread dies. One refused value, or damage that one read meets, is no such fault.
   * Returns the function that removes the listener.
   */
  onFault(listener: FaultListener): () => void
  /**
   * Restarts what has died, drops bad connections, and resolves once a durable write has shown that the store
   * works and has room. Its own failure is a rejection, and does not reach `onFault`.
   */
  repair(): Promise<void>
  /** Waits for the writes under way. */
  close(): Promise<void>
}

export interface ConversationStore {
  /**
   * Stores everything in the append or nothing, and resolves once it is on disk.
   * A rejection leaves the outcome unknown.
   */
  append(append: Append): Promise<AppendResult>
  load(key: ConversationKey): Promise<Conversation | undefined>
  /** The keys of the conversations that have a task which has not ended. */
  withOpenTasks(): Promise<ConversationKey[]>
  /** The keys of the conversations that have an open task or an unfinished erasure. */
  unfinished(): Promise<ConversationKey[]>
  receipt(key: string): Promise<Receipt | undefined>
}

export interface Append {
  /** The conversation after `facts`. The stored one must be exactly that many facts behind. */
  readonly conversation: Conversation
  readonly facts: readonly Recorded[]
  readonly receipt?: Receipt
  readonly deliveries?: readonly Delivery[]
  readonly lease?: Lease
  /** Stored in place of the conversation's snapshot. A restore passes an unreadable snapshot here, to keep it unchanged. */
  readonly summary?: string
  /** Awaited between the encoding of a large message or artifact and its commit. */
  readonly beforeBulk?: (bytes: number) => Promise<void>
}

/**
 * The facts as they were stored, with each large message or artifact replaced by a reference to its blob. Or why nothing was.
 * `stale`: someone else appended first, or the lease is lost. `repeated`: the receipt's key is taken.
 */
export type AppendResult = readonly Recorded[] | 'stale' | 'repeated'

/** Proof that a message was taken. Receipts are kept for good, so no repeat ever runs. */
export interface Receipt {
  /** A hash of the owner and the message id. */
  readonly key: string
  /** A hash of the content, which tells a repeat from a reused id. */
  readonly digest: string
  readonly taskId: TaskId
}

/** Tasks and facts come with their large messages and artifacts left in blobs. */
export interface TaskStore {
  /** With an `owner`, anyone else's task looks like a missing one. */
  get(taskId: TaskId, owner?: string): Promise<Task | undefined>
  /** The task as it was at `seq`, or at its acceptance if that came later. */
  asOf(taskId: TaskId, seq: number): Promise<TaskUpdate | undefined>
  /** `beforeBulk` is awaited before a message that is stored as a blob is read. */
  lastMessage(taskId: TaskId, beforeBulk?: (bytes: number) => Promise<void>): Promise<Message>
  readMessage(message: BulkyMessage): Promise<Message>
  readArtifact(artifact: BulkyArtifact): Promise<Artifact>
  /** The newest task that was accepted under this alias. */
  byAlias(alias: string): Promise<Task | undefined>
  /** Up to `limit` of the task's facts after `afterSeq`, oldest first. */
  facts(taskId: TaskId, afterSeq: number, limit: number): Promise<Recorded<TaskFact>[]>
  /** Newest status first. */
  list(query: TaskQuery): Promise<TaskPage>
}

/**
 * An order to send a task's facts to the hub or a webhook, and how far that has got. It is not stored as a fact,
 * because its target can hold credentials and because it can be withdrawn.
 */
export interface Delivery {
  readonly channel: 'hub' | 'push'
  readonly taskId: TaskId
  /** Tells apart the deliveries of one task on one channel. */
  readonly id: string
  /** The channel's own data. */
  readonly target: JsonObject
  /** The last fact that needs no more sending. */
  readonly sentSeq: number
  /** Nothing more will be sent. */
  readonly done: boolean
}

export type DeliveryKey = Pick<Delivery, 'channel' | 'taskId' | 'id'>

export interface DeliveryStore {
  /** Creates the delivery, or replaces the one with the same key. */
  put(delivery: Delivery): Promise<void>
  /** Stores the delivery's progress and target, unless the delivery has been removed. */
  update(delivery: Delivery, lease?: Lease): Promise<void>
  remove(key: DeliveryKey): Promise<void>
  ofTask(channel: Delivery['channel'], taskId: TaskId): Promise<Delivery[]>
  /** The deliveries that are not done, oldest task first. */
  pending(channel: Delivery['channel']): Promise<Delivery[]>
}
