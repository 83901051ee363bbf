/** What a long command is doing, as one line on stderr. Only a terminal gets it, so no file or pipe changes. */

const REDRAW_MS = 250
const CLEAR_LINE = '\r\u001b[K'

/** Names the current step, and says how many of its items are done, of how many. */
export type ShowProgress = (step: string, done?: number, total?: number) => void

/** The line is removed when the work ends, so the command must print its result after that. */
export async function withProgress<Result>(work: (show: ShowProgress) => Promise<Result>): Promise<Result> {
  const { stderr } = process
  if (!stderr.isTTY) return work(() => {})
  const startedAt = performance.now()
  let [step, count, drawnAt] = ['', '', startedAt]

  function draw(): void {
    if (step === '') return
    drawnAt = performance.now()
    const seconds = Math.floor((drawnAt - startedAt) / 1000)
    const line = `${step}${count && `: ${count}`}…${seconds > 0 ? ` ${seconds} s` : ''}`
    // A line that wraps could not be cleared.
    stderr.write(CLEAR_LINE + line.slice(0, (stderr.columns || Infinity) - 1))
  }

  const timer = setInterval(draw, REDRAW_MS)
  try {
    return await work((next, ...numbers) => {
      const isNew = next !== step
      step = next
      count = numbers.flatMap((number) => number?.toLocaleString('en') ?? []).join(' of ')
      // Work on SQLite can keep the timer from firing.
      if (isNew || performance.now() - drawnAt > REDRAW_MS) draw()
    })
  } finally {
    clearInterval(timer)
    if (step !== '') stderr.write(CLEAR_LINE)
  }
}
