/** A client that applies its stream's events ends up with the stored task. It misses no event and gets none twice. */
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import { isNotFound } from './erasure.ts'
import type { Model } from './model.ts'

export function subscribers(_world: World, model: Model): Checker {
  /** The open streams, by subscriber. `seq` is that of the last event that each has received. */
  const listening = new Map<string, { task: string; seq?: number; resumesFrom?: number }>()
  let wasDisturbed = false

  return {
    on(event) {
      if (event.type === 'storeFailed' || (event.type === 'node' && event.change !== 'started'))
        wasDisturbed = true
      if (event.type === 'node' && event.change === 'crashed') listening.clear()
      if (event.type === 'subscribed')
        listening.set(event.subscriber, { task: event.task, resumesFrom: event.lastEventId })
      if (event.type !== 'heard' && event.type !== 'streamEnded') return
      const subscriber = listening.get(event.subscriber)
      if (!subscriber) return
      const { timeline, phase, isErased } = model.task(subscriber.task)
      const last = timeline.find(({ seq }) => seq === subscriber.seq)

      if (event.type === 'streamEnded') {
        listening.delete(event.subscriber)
        if (isErased && isNotFound(event.error)) return
        if (event.error === 'UNSUPPORTED_OPERATION')
          must(phase === 'ended', 'an open task can be followed', event.subscriber)
        else if (event.error)
          must(
            wasDisturbed && /^unavailable$/i.test(event.error),
            `only a fault breaks a stream, not ${event.error}`,
            event.subscriber,
          )
        else
          must(
            last && !/submitted|working/.test(last.state),
            'a stream ends once its task has ended or needs input',
            event.subscriber,
          )
        return
      }
      const expected = last
        ? timeline.find(({ seq, isNews }) => seq > last.seq && isNews)?.seq
        : (subscriber.resumesFrom ?? event.seq)
      must(event.seq === expected, 'a stream has no gap and no repeat', event.subscriber)
      const step = timeline.find(({ seq }) => seq === event.seq)
      must(
        step?.state === event.state && step.answer === event.answer,
        'a stream adds up to the stored task',
        event.subscriber,
      )
      subscriber.seq = event.seq
    },

    whenSettled() {
      must(listening.size === 0, 'no stream is left hanging', [...listening.keys()].join())
    },
  }
}
