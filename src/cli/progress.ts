/** What a long command is doing, as one line on stderr. Only a terminal gets it, so no file or pipe changes. */
import type { WriteStream } from 'node:tty'

const REDRAW_MS = 250
const START_AND_CLEAR_LINE = '\r\u001b[K'

type Terminal = Pick<WriteStream, 'isTTY' | 'columns' | 'write'>

/** Disposing of it removes the line, so that must happen before the result is printed. */
export class Progress implements Disposable {
  readonly #terminal: Terminal
  readonly #startedAt = performance.now()
  #timer: NodeJS.Timeout | undefined
  #step = ''
  #count = ''

  constructor(terminal: Terminal = process.stderr) {
    this.#terminal = terminal
  }

  /** A new step is drawn at once, because it may block the thread. Its count and the time follow by a timer. */
  show(step: string, done?: number, total?: number): void {
    if (!this.#terminal.isTTY) return
    const numbers = [done, total].filter((number) => number !== undefined)
    this.#count =
      numbers.length > 0 ? `: ${numbers.map((number) => number.toLocaleString('en')).join(' of ')}` : ''
    this.#timer ??= setInterval(() => this.#draw(), REDRAW_MS).unref()
    if (step === this.#step) return
    this.#step = step
    this.#draw()
  }

  [Symbol.dispose](): void {
    if (!this.#timer) return
    clearInterval(this.#timer)
    this.#timer = undefined
    this.#step = ''
    this.#terminal.write(START_AND_CLEAR_LINE)
  }

  #draw(): void {
    const seconds = Math.floor((performance.now() - this.#startedAt) / 1000)
    const line = `${this.#step}${this.#count}…${seconds > 0 ? ` ${seconds} s` : ''}`
    // A line that wraps could not be cleared.
    this.#terminal.write(START_AND_CLEAR_LINE + line.slice(0, (this.#terminal.columns || Infinity) - 1))
  }
}
