/** What one request is charged to the memory budget, from its headers until its reply has gone out. */
import { weigh } from '../../../common/weigh.ts'
import type { Budget, Reservation } from '../../../runtime/admission/budget.ts'
import { Fault } from '../fault.ts'
import type { Overdraft, Overdrafts } from './overdrafts.ts'

/** The request's own objects, its follower, and a small reply. */
const BASE_BYTES = 16 * 1024
/** A body is received, decoded, parsed, translated and stored, and each step makes a copy. */
const COPIES_OF_BODY = 4
/** A body may come a byte at a time, and each piece is an object. */
const CHUNK_BYTES = 512
/** What an object or list, and any other key or value, take in those copies together. */
const PARSED_BYTES = { container: 200, value: 40 }
/**
 * The limit on a body's parsed objects and values. A larger heap does not raise it, since copying them also takes
 * long.
 */
const MAX_STRUCTURE_BYTES = 64 * 1024 * 1024
/** What is read for a reply is parsed, translated and written out. */
const COPIES_OF_READ = 3
const MAX_PAGE_BYTES = 16 * 1024 * 1024
/** A stream keeps an event both as objects and as text. */
const COPIES_OF_EVENT = 2

/** Called for each object, list and value in a body. It throws once they are too many. */
export type Count = (kind: keyof typeof PARSED_BYTES) => void

export class RequestMemory {
  readonly #budget: Budget
  readonly #overdrafts: Overdrafts
  readonly #principal: string
  readonly #reservation: Reservation
  #receivedBytes = 0
  #bodyBytes = 0
  #readBytes = 0
  #replyBytes = BASE_BYTES
  #isReplyOwed = false
  #overdraft: Overdraft | undefined

  /** The constructor and every method throw a `Refusal` if the caller's share has no room, unless the reply is owed. */
  constructor(budget: Budget, overdrafts: Overdrafts, principal: string) {
    this.#budget = budget
    this.#overdrafts = overdrafts
    this.#principal = principal
    this.#reservation = budget.reserve(principal, BASE_BYTES)
  }

  /** The most stored bytes in a page of tasks. They may grow twentyfold as they are parsed, and are then copied. */
  get maxPageBytes(): number {
    return Math.min(Math.floor(this.#budget.total / 64), MAX_PAGE_BYTES)
  }

  /** Charging a body's stated length at once refuses it early, and lets one that is admitted finish. */
  expecting(bytes: number): void {
    if (bytes <= this.#bodyBytes) return
    this.#reservation.add((bytes - this.#bodyBytes) * COPIES_OF_BODY)
    this.#bodyBytes = bytes
  }

  received(chunkBytes: number): void {
    this.#reservation.add(CHUNK_BYTES)
    this.expecting((this.#receivedBytes += chunkBytes))
  }

  /** To be called before a body of this length is parsed. `scan` goes through it without parsing it. */
  parsing(bytes: number, scan: (count: Count) => void): void {
    const limit = Math.min(MAX_STRUCTURE_BYTES, Math.floor(this.#budget.total / 8))
    let structureBytes = 0
    scan((kind) => {
      if ((structureBytes += PARSED_BYTES[kind]) <= limit) return
      const problem = `the request's objects and values would take over ${limit} bytes of memory`
      throw new Fault('LIMIT_REACHED', `${problem}. Send bulk data as a file or as text`)
    })
    this.expecting(bytes)
    this.#reservation.add(structureBytes)
  }

  /**
   * The request's message has been stored. A refusal would now tell its caller that nothing was run, so from here until
   * the reply, or a stream's first event, has gone out, a lack of room makes the request wait instead.
   */
  oweReply(): void {
    this.#isReplyOwed = true
  }

  /** Charges for the task that a blocking send waits with. `false`: it must let go of the task's content. */
  holding(bytes: number): boolean {
    if (this.#chargeReply(bytes)) return true
    this.#unchargeReply()
    return false
  }

  /** Resolves once an owed reply may be made without room for it in the caller's share. */
  async overdraw(): Promise<void> {
    if (this.#isReplyOwed) await (this.#overdraft ??= this.#overdrafts.request(this.#principal)).granted
  }

  /** Charges for large stored content before it is read. From `sending` on, the reply is charged in its place. */
  async reading<Content>(storedBytes: number, read: () => Promise<Content>): Promise<Content> {
    await this.#chargeRead(storedBytes)
    const content = await read()
    await this.#chargeRead(Math.max(0, weigh(content) - storedBytes))
    return content
  }

  /** Charges for a reply that is about to be written. */
  sending(bytes: number): void {
    this.#reservation.subtract(this.#readBytes)
    this.#readBytes = 0
    this.#chargeReply(bytes)
  }

  /** A stream stays charged for its largest event, since it goes on holding the task's output. */
  streaming(eventBytes: number): void {
    this.sending(eventBytes * COPIES_OF_EVENT)
  }

  /** A stream keeps nothing of the task that it opened with, once that has gone out. */
  snapshotSent(): void {
    this.#unchargeReply()
    this.#settleDebt()
  }

  release(): void {
    this.#reservation.release()
    this.#settleDebt()
  }

  /** A reply that is larger than any share is charged three quarters of the caller's, so it still goes out, one at a time. */
  #chargeReply(bytes: number): boolean {
    if (bytes <= this.#replyBytes) return true
    const charged = Math.min(bytes, Math.floor(this.#budget.limitOf(this.#principal) * 0.75))
    if (charged <= this.#replyBytes) return true
    if (!this.#charge(charged - this.#replyBytes)) return false
    this.#replyBytes = charged
    return true
  }

  #unchargeReply(): void {
    this.#reservation.subtract(this.#replyBytes - BASE_BYTES)
    this.#replyBytes = BASE_BYTES
  }

  async #chargeRead(bytes: number): Promise<void> {
    if (this.#charge(bytes * COPIES_OF_READ)) this.#readBytes += bytes * COPIES_OF_READ
    else await this.overdraw()
  }

  /** `false`: the reply is owed and the share has no room, so nothing is charged. */
  #charge(bytes: number): boolean {
    if (this.#isReplyOwed && !this.#budget.hasRoom(this.#principal, bytes)) return false
    this.#reservation.add(bytes)
    return true
  }

  #settleDebt(): void {
    this.#isReplyOwed = false
    this.#overdraft?.end()
  }
}
