import type { AnswerText } from '../../../machines/conversation/events.ts'
import type { Clock } from '../../common/clock.ts'
import type { Secrets } from '../../common/secrets.ts'

/** The longest that streamed text waits for more to share its commit. Nobody sees text before it is stored. */
const GATHER_MS = 25

/** Gathers a turn's streamed text into a few writes, with no secret or character split between two. */
export class AnswerWriter {
  readonly #clock: Clock
  readonly #secrets: Secrets
  readonly #write: (text: AnswerText) => void
  /** The text that this turn has stored. `undefined` before its first write, which replaces any earlier turn's text. */
  #written: string | undefined
  #pending = ''
  #lastWriteAt = -Infinity
  #cancelTimer: (() => void) | undefined

  constructor(clock: Clock, secrets: Secrets, write: (text: AnswerText) => void) {
    this.#clock = clock
    this.#secrets = secrets
    this.#write = write
  }

  /** Text that follows a quiet spell, such as a turn's first word, is written at once. */
  append(delta: string): void {
    this.#pending += delta
    if (this.#cancelTimer) return
    const wasQuiet = this.#clock.elapsed() - this.#lastWriteAt >= GATHER_MS
    this.#cancelTimer = this.#clock.after(wasQuiet ? 0 : GATHER_MS, () => this.flush())
  }

  /** Withdraws the text at once, so that it is gone even if the task ends before any more comes. */
  restart(): void {
    this.#pending = ''
    if (this.#written) this.#write({ type: 'answerWritten', text: '', replace: true, last: false })
    this.#written &&= ''
  }

  flush(): void {
    this.stop()
    const masked = this.#secrets.mask(this.#pending)
    const held = Math.max(this.#secrets.unsafeTail(masked), /[\uD800-\uDBFF]/.test(masked.slice(-1)) ? 1 : 0)
    const text = masked.slice(0, masked.length - held)
    this.#pending = masked.slice(text.length)
    if (!text) return
    this.#write({ type: 'answerWritten', text, replace: this.#written === undefined, last: false })
    this.#written = (this.#written ?? '') + text
    this.#lastWriteAt = this.#clock.elapsed()
  }

  /** The write that makes the stored text equal to the turn's final answer. */
  close(answer: string): AnswerText {
    this.stop()
    const text = this.#secrets.mask(answer)
    const kept =
      this.#written !== undefined && text.startsWith(this.#written) ? this.#written.length : undefined
    return { type: 'answerWritten', text: text.slice(kept), replace: kept === undefined, last: true }
  }

  stop(): void {
    this.#cancelTimer?.()
    this.#cancelTimer = undefined
  }
}
