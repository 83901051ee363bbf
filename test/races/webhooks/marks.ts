/** The races of webhooks. A suite in which one never happens fails. */
import type { Event } from '../simulation/events.ts'

export const MARKS = [
  'post repeated after a lost reply',
  'post repeated after a restart',
  'task ends while its webhook fails',
  'webhook goes on after a rejection',
  'webhook withdrawn during a post',
  'cursor cannot be saved',
] as const

export function marksIn(events: Event[]) {
  const marks = new Set<(typeof MARKS)[number]>()
  const lastHeard = new Map<string, { body: string; isRejected: boolean; starts: number }>()
  const lastChange = new Map<string | undefined, string>()
  let starts = 0

  for (const event of events) {
    if (event.type === 'node' && event.change === 'started') starts++
    if (event.type === 'storeFailed' && event.operation.startsWith('write update'))
      marks.add('cursor cannot be saved')
    if (event.type === 'stored' && event.fact.type === 'taskEnded' && lastChange.get(event.task) === 'failed')
      marks.add('task ends while its webhook fails')
    if (event.type !== 'webhook') continue
    const { task } = event
    if (event.change === 'withdrawn' && lastChange.get(task) === 'posting')
      marks.add('webhook withdrawn during a post')
    if (event.change !== 'withdrawing') lastChange.set(task, event.change)
    if (event.change !== 'heard') continue
    const last = lastHeard.get(task)
    if (last?.body === event.body)
      marks.add(last.starts < starts ? 'post repeated after a restart' : 'post repeated after a lost reply')
    else if (last?.isRejected) marks.add('webhook goes on after a rejection')
    lastHeard.set(task, { ...event, starts })
  }
  return marks
}
