/**
 * Which node works on a subject: a conversation, by its key, or a delivery. This is all that the runtime
 * knows of replicas. A single node owns everything; `replica.ts` shares the subjects out by lease.
 */
import type { Refusal } from '../../../machines/refusal.ts'
import type { Lease } from '../../journal/cluster.ts'
import type { Journal } from '../../journal/journal.ts'

/** Serves a request for a subject. Both may pass between replicas, so they are plain data. A failure is a `Refusal`. */
export type Serve<Subject extends string, Request, Result> = (
  subject: Subject,
  request: Request,
) => Promise<Result>

/** How a replica tells the supervisor about its membership. A single node never calls it. */
export interface OwnershipListener {
  /** Work may have been left without an owner. */
  vacancy(): void
  /** The replica could not renew its lease, so it can take no work. It keeps trying by itself. */
  lapsed(cause: Refusal): void
  /** Follows each `lapsed`, once a renewal has succeeded. A `vacancy` comes next. */
  rejoined(): void
}

/** The work of a node, as far as it can move to a replica that has free slots. */
export interface Workload<Subject extends string> {
  /** How many more tasks could start here at once. */
  spareSlots(): number
  onSpareSlot(listener: () => void): void
  /** Every slot is taken, and a task waits for one. */
  hasBacklog(): boolean
  /** Lets go of at most `count` subjects that only wait for a slot, and resolves to them once they have left memory. */
  release(count: number): Promise<Subject[]>
  start(subject: Subject): unknown
}

export interface Ownership {
  /** There are other nodes, which can take over what this one releases. */
  readonly isShared: boolean
  /** Resolves to the journal that the node is to use: closing it gives up all that the node owns. */
  join(journal: Journal, listener: OwnershipListener): Promise<Journal>
  /**
   * Registers `serve` under `name`, and returns a function that runs it on the subject's owner. If the subject has no
   * owner, this node becomes it. Requests for one subject are served in the order of the calls. A request with a
   * `principal` is charged to that caller's memory on the replica that it is passed to.
   */
  route<Subject extends string, Request, Result>(
    name: string,
    serve: Serve<Subject, Request, Result>,
  ): Serve<Subject, Request, Result>
  /**
   * Returns the function that puts a question to every other replica, and resolves to their answers. One that
   * does not answer in time gives `undefined`, unless it has left meanwhile.
   */
  survey<Question, Answer>(
    name: string,
    answer: (question: Question) => Promise<Answer>,
    timeoutMs?: number,
  ): (question: Question) => Promise<(Answer | undefined)[]>
  /** Calls `start` for each of the subjects that no other node owns, and waits for the results. */
  adopt<Subject extends string>(
    subjects: readonly Subject[],
    start: (subject: Subject) => unknown,
  ): Promise<unknown>
  /** Lets the replicas even out the workload. Returns the function to call when a backlog may have begun, or still lasts. */
  balance<Subject extends string>(workload: Workload<Subject>): () => void
  /**
   * A subject is normally owned only while it is being served or started. This keeps it until the returned function is
   * called. If its lease is lost first, `onLost` is called.
   */
  keep(subject: string, onLost: () => void): () => void
  /** The lease that a write to dsh's shared sessions must present. A single node needs none. */
  leaseOf(subject: string): Lease | undefined
  /**
   * For a drain. A replica then serves and starts only what it already owns. It passes other requests to a
   * replica that is not draining, and has one adopt each subject that it lets go of. A single node goes on.
   */
  stopClaiming(): void
  resumeClaiming(): void
  /** From here on nothing more is served or started. */
  stop(): void
}

const nothing = () => undefined

export const SINGLE_NODE: Ownership = {
  isShared: false,
  join: (journal) => Promise.resolve(journal),
  route: (_name, serve) => serve,
  survey: () => () => Promise.resolve([]),
  adopt: (subjects, start) => Promise.all(subjects.map((subject) => start(subject))),
  balance: () => nothing,
  keep: () => nothing,
  leaseOf: nothing,
  stopClaiming: nothing,
  resumeClaiming: nothing,
  stop: nothing,
}
