/** A subscriber hears each of its task's facts once and in order, or is told that its stream broke. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

export function subscribers(_world: World, model: Model): Checker {
  const listening = new Map<string, { task: string; seq: number }>()
  let wasDisturbed = false

  return {
    on(event) {
      if (event.type === 'storeFailed' || (event.type === 'node' && event.change !== 'started'))
        wasDisturbed = true
      if (event.type === 'node' && event.change === 'crashed') listening.clear()
      if (event.type === 'subscribed')
        listening.set(event.subscriber, { task: event.task, seq: event.afterSeq })
      if (event.type !== 'heard' && event.type !== 'streamEnded') return
      const subscriber = listening.get(event.subscriber)
      if (!subscriber) return
      const { seqs, phase } = model.task(subscriber.task)
      const next = seqs.find((seq) => seq > subscriber.seq)
      if (event.type === 'heard') {
        must(event.seq === next, 'a stream has no gap and no repeat', event.subscriber)
        subscriber.seq = event.seq
        return
      }
      if (event.interrupted) must(wasDisturbed, 'only a fault breaks a stream', event.subscriber)
      else
        must(phase === 'ended' && next === undefined, "a stream ends with its task's end", event.subscriber)
      listening.delete(event.subscriber)
    },
    whenSettled() {
      must(listening.size === 0, 'no stream is left hanging', [...listening.keys()].join())
    },
  }
}
