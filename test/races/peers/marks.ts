/** The races around a call to a peer. A suite in which one never happens fails. */
import type { Event } from '../simulation/events.ts'

export const MARKS = [
  'message received twice',
  'lost result picked up again',
  'lost reply fetched',
  'earlier answer shown',
  'question answered',
  'unread question holds a message back',
  'peer hangs until the timeout',
  "peer's task canceled",
] as const

export function marksIn(events: Event[]) {
  const marks = new Set<(typeof MARKS)[number]>()
  const [received, lost, unheard] = [new Set<string>(), new Set<string>(), new Set<string>()]
  for (const event of events) {
    if (event.type !== 'peer') continue
    const mark = (name: (typeof MARKS)[number], happened: unknown = true) => happened && marks.add(name)
    const { text } = event
    if (event.what === 'asked' && event.repeats === 'a lost result' && received.has(text)) lost.add(text)
    if (event.what === 'unheard') unheard.add(text)
    if (event.what === 'canceled') mark("peer's task canceled")
    if (event.what === 'received') {
      mark('message received twice', received.has(text))
      mark('question answered', event.answers)
      received.add(text)
    }
    if (event.what !== 'returned') continue
    mark('lost result picked up again', event.kind === 'answer' && lost.has(text))
    mark('lost reply fetched', event.kind === 'answer' && unheard.has(text))
    mark('earlier answer shown', event.earlier.length > 0)
    mark('unread question holds a message back', event.isUnsent && event.kind === 'question')
    mark('peer hangs until the timeout', event.said.includes('timed out'))
  }
  return marks
}
