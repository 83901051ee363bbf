/** Sends reports to the hub: pipelined, in order for each subject, and again until the hub has taken them. */
import { delayAfter } from '../../../machines/backoff.ts'
import type { Clock } from '../../common/clock.ts'
import { describeError } from '../../common/errors.ts'
import type { Log } from '../../common/log.ts'
import { HubRefusal, type HubCall, type HubConnection } from '../ports/hub.ts'

/** No more is taken from the queue while this many calls await their replies. */
const WINDOW = 128
/** After this many refusals, a report's minimal form is tried. */
const PATIENCE = 3
const RETRY = { firstMs: 100, longestMs: 30_000 }

export interface HubReport extends HubCall {
  /** Sent instead, if the hub keeps refusing `argument`. */
  readonly minimal: HubCall['argument']
  /** It is a task's last word, so it holds nothing up and is never given up. */
  readonly isFinal?: boolean
  /** Nothing later makes up for it, so it outlasts a hub that refuses everything for a while. */
  readonly isVital?: boolean
}

interface Posting {
  readonly subject: string
  readonly compose: () => readonly HubReport[]
  readonly settle: (isSent: boolean) => void
}

interface Entry {
  readonly lane: Lane
  readonly report: HubReport
  /** On the last entry of a posting. */
  readonly settle?: Posting['settle']
  refusals: number
  /** How many calls the hub had taken when it first refused this one. */
  takenBefore?: number
  isTaken: boolean
}

/** What one subject has under way, oldest first. */
interface Lane {
  readonly subject: string
  readonly entries: Entry[]
  /** Set while the lane waits out a refusal. */
  cancelRetry?: () => void
}

export class Outbox {
  readonly #clock: Clock
  readonly #log: Log
  readonly #onReply: (isTaken: boolean) => void
  readonly #queue = new Set<Posting>()
  readonly #lanes = new Map<string, Lane>()
  /** Each entry's latest call. The reply to any other is ignored. */
  readonly #inFlight = new Map<Entry, Promise<unknown>>()
  #connection: HubConnection | undefined
  #isClosed = false
  #abandoned = 0
  #takenCalls = 0

  constructor(clock: Clock, log: Log, onReply: (isTaken: boolean) => void) {
    this.#clock = clock
    this.#log = log
    this.#onReply = onReply
  }

  get unsent(): number {
    return [...this.#lanes.values()].reduce((sum, { entries }) => sum + entries.length, this.#queue.size)
  }

  get abandoned(): number {
    return this.#abandoned
  }

  /**
   * `compose` is called only when the link has room, so a backlog costs little and can still be batched.
   * Resolves to `true` once the hub has its reports, or to `false` if the node stops first.
   */
  post(subject: string, compose: Posting['compose']): Promise<boolean> {
    return new Promise((settle) => {
      if (this.#isClosed) return settle(false)
      this.#queue.add({ subject, compose, settle })
      this.#pump()
    })
  }

  release(connection: HubConnection): void {
    this.#connection = connection
    for (const lane of this.#lanes.values()) this.#resend(lane)
    this.#pump()
  }

  /** Only a reply proves delivery, so every call without one is made again on the next link. */
  hold(): void {
    this.#connection = undefined
    this.#inFlight.clear()
  }

  /** The hub takes calls in order, so if it hangs up over one, that is the oldest without a reply. */
  blameOldest(refusal: HubRefusal): void {
    const [oldest] = this.#inFlight.keys()
    if (oldest) this.#refused(oldest, refusal)
  }

  close(): void {
    this.#isClosed = true
    this.hold()
    for (const { entries, cancelRetry } of this.#lanes.values()) {
      cancelRetry?.()
      for (const { settle } of entries) settle?.(false)
    }
    for (const { settle } of this.#queue) settle(false)
    this.#lanes.clear()
    this.#queue.clear()
  }

  #pump(): void {
    for (const posting of this.#queue) {
      if (!this.#connection || this.#inFlight.size >= WINDOW) return
      this.#queue.delete(posting)
      this.#open(posting)
    }
  }

  #open({ subject, compose, settle }: Posting): void {
    const reports = compose()
    if (reports.length === 0) return settle(true)
    const lane = this.#lanes.get(subject) ?? { subject, entries: [] }
    this.#lanes.set(subject, lane)
    for (const report of reports) {
      const isLast = report === reports.at(-1)
      const entry = { lane, report, settle: isLast ? settle : undefined, refusals: 0, isTaken: false }
      lane.entries.push(entry)
      this.#send(entry)
    }
  }

  #send(entry: Entry): void {
    if (!this.#connection || entry.lane.cancelRetry) return
    const { method, argument, minimal } = entry.report
    const call = this.#connection.invoke({ method, argument: needsMinimal(entry) ? minimal : argument })
    this.#inFlight.set(entry, call)
    const isLatest = () => this.#inFlight.get(entry) === call
    call.then(
      () => {
        this.#takenCalls++
        if (isLatest()) this.#taken(entry)
      },
      // Any other error means that the link is lost, which the supervisor hears of by itself.
      (error: unknown) => isLatest() && error instanceof HubRefusal && this.#refused(entry, error),
    )
  }

  #taken(entry: Entry): void {
    this.#retire(entry)
    this.#pump()
    this.#onReply(true)
  }

  /** Whatever followed the entry is sent again after it, so that the hub's last word is the right one. */
  #refused(entry: Entry, refusal: HubRefusal): void {
    const { lane, report } = entry
    const takesOthers = this.#takenCalls > (entry.takenBefore ??= this.#takenCalls)
    const isHopeless = needsMinimal(entry) && !report.isFinal && (takesOthers || !report.isVital)
    this.#log.warn(`the hub refused a report${isHopeless ? ', which is given up' : ''}`, {
      subject: lane.subject,
      error: describeError(refusal),
    })
    if (isHopeless) {
      this.#abandoned++
      this.#retire(entry)
    } else {
      entry.refusals++
      for (const other of lane.entries) this.#inFlight.delete(other)
      const delayMs = needsMinimal(entry) ? 0 : delayAfter(entry.refusals, RETRY)
      lane.cancelRetry = this.#clock.after(delayMs, () => {
        lane.cancelRetry = undefined
        this.#resend(lane)
      })
    }
    this.#pump()
    this.#onReply(false)
  }

  #resend(lane: Lane): void {
    for (const entry of lane.entries) {
      entry.isTaken = false
      this.#send(entry)
    }
  }

  #retire(entry: Entry): void {
    const { subject, entries } = entry.lane
    this.#inFlight.delete(entry)
    entry.isTaken = true
    while (entries[0]?.isTaken) entries.shift()?.settle?.(true)
    if (entries.length === 0) this.#lanes.delete(subject)
  }
}

/** Only straight after the full form was refused: a hub that refused everything may have been mended since. */
function needsMinimal({ refusals }: Entry): boolean {
  return refusals >= PATIENCE && (refusals - PATIENCE) % 2 === 0
}
