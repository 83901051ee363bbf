/** What the instant agent answers, behind our server and the stock one alike. */
import { setImmediate, setTimeout } from 'node:timers/promises'

/** `stream <chunks> <bytes each> [<ms between>]` streams, a turn of the event loop apart at least. Anything else is echoed. */
export function streamFor(prompt: string) {
  const [, chunks, bytes, pauseMs] = /^stream (\d+) (\d+)(?: (\d+))?$/.exec(prompt) ?? []
  return chunks ? chunksOf(Number(chunks), Number(bytes), Number(pauseMs)) : undefined
}

export const echo = (prompt: string) => `echo: ${prompt.slice(0, 100)}`

async function* chunksOf(count: number, bytes: number, pauseMs: number) {
  for (let index = 0; index < count; index++) {
    await (pauseMs ? setTimeout(pauseMs) : setImmediate())
    yield `${index} `.padStart(bytes, 'x')
  }
}
