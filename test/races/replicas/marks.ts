/** The races between replicas. A suite in which one never happens fails. */
import type { Event } from '../simulation/events.ts'
import { isGivingUp } from './checkers.ts'

export const MARKS = [
  'request served by mail',
  'waiting task moves to a replica with a free slot',
  'takeover of a running turn',
  'owner gives up its leases',
  'write refused by the fence',
  'turn ends on a replica that has lost it',
] as const

export function marksIn(events: Event[]) {
  const marks = new Set<(typeof MARKS)[number]>()
  const keys = new Map<string, string>()
  const owners = new Map<string | undefined, string>()
  const runningOn = new Map<string | undefined, string>()
  /** The replica that gave each waiting conversation to another. */
  const released = new Map<string, string>()
  const hasPosted = new Set<string>()
  const sentVia = new Map<string, string>()

  for (const event of events) {
    if (isGivingUp(event)) marks.add('owner gives up its leases')
    if (event.type === 'logged' && event.error?.includes('or owns it'))
      marks.add('write refused by the fence')
    if (event.type === 'stored') keys.set(event.conversation, event.key)
    if (event.type === 'sent') sentVia.set(event.message, event.node)
    if (event.type === 'posted') {
      hasPosted.add(event.node)
      const result = JSON.parse(event.body).reply?.result
      if (typeof result?.[0] === 'string') for (const key of result) released.set(key, event.node)
    }
    if (event.type === 'acknowledged' && hasPosted.has(sentVia.get(event.message)!))
      marks.add('request served by mail')
    if (event.type === 'prompted') runningOn.set(keys.get(event.conversation), event.node)
    if (event.type === 'claimed') {
      if ((runningOn.get(event.key) ?? event.node) !== event.node) marks.add('takeover of a running turn')
      if ((released.get(event.key) ?? event.node) !== event.node)
        marks.add('waiting task moves to a replica with a free slot')
      released.delete(event.key)
      owners.set(event.key, event.node)
    }
    if (event.type === 'turnEnded') {
      const key = keys.get(event.conversation)
      if (owners.get(key) !== event.node) marks.add('turn ends on a replica that has lost it')
      else runningOn.delete(key)
    }
  }
  return marks
}
