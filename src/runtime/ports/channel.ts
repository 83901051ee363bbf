/** What a door supplies for its deliveries: how to encode and how to send. The delivery machine does the rest. */
import type { Encoded, Policy, SendFailure } from '../../../machines/delivery.ts'
import type { Task, TaskUpdate } from '../../../machines/task.ts'
import type { Caller } from '../../../machines/vocabulary.ts'
import type { Delivery, DeliveryKey } from '../../journal/journal.ts'
import type { Progress } from './agents.ts'

export interface Channel<Body = unknown> extends Policy {
  /** What the log calls one message. */
  readonly noun: string
  /** Whether this node may send the delivery. By default it may send any of the channel's. */
  isOurs?(key: DeliveryKey): boolean
  /**
   * The delivery's lane. Those in one lane share its limits, and delay no other lane. By default the channel is one
   * lane.
   */
  laneOf?(delivery: Delivery): string
  /** The `seq` of the fact after which the delivery goes on. By default it is `sentSeq`. */
  startOf?(delivery: Delivery): number
  /** A fact's messages, which must be the same each time. `before` is absent for a task's first fact. */
  encode(
    update: TaskUpdate,
    before: Task | undefined,
    delivery: Delivery,
  ): readonly Encoded<Body>[] | Promise<readonly Encoded<Body>[]>
  /** The messages that tell a task's question or ending once more. */
  encodeRepeat?(task: Task): readonly Encoded<Body>[]
  readonly progress?: ProgressChannel<Body>
  /**
   * Resolves once a message could go out. Until then nothing is encoded, so a backlog takes no memory beyond its
   * cursors.
   */
  ready?(): Promise<void>
  /** Resolves to nothing if the receiver took the message. Never rejects. */
  send(body: Body, signal: AbortSignal): Promise<SendFailure | undefined>
}

/** For a channel that is also told a task's steps, in between its facts. */
export interface ProgressChannel<Body> {
  /** The door whose tasks' steps are reported. */
  readonly door: Caller['door']
  readonly settings: ProgressSettings
  encode(task: Task, steps: readonly ProgressStep[]): readonly Encoded<Body>[]
}

export interface ProgressSettings {
  readonly eventBufferSize: number
  readonly eventBatchMs: number
  /** Other nodes share the journal, so one of them may report a task that runs here. */
  readonly isReplica?: boolean
}

export interface ProgressStep {
  /** Counts a task's steps from 1. One that was dropped leaves a gap. */
  readonly seq: number
  /** Epoch ms. */
  readonly at: number
  readonly progress: Progress
}
