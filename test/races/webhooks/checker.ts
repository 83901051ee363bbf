/** A webhook hears what a stream would, in order and with no gap. Only its latest event may come again. */
import { must, type Checker } from '../checkers/checker.ts'
import type { Model } from '../checkers/model.ts'
import { readPost } from './events.ts'
import { hasWebhook } from './world.ts'

interface Heard {
  body?: string
  state: string
  answer: string
  /** The possible counts of events that the webhook has had. Two equal events in a row look like one and its repeat. */
  counts: number[]
}

export function webhooks(model: Model): Checker {
  const heardOf = new Map<string, Heard>()
  const [withdrawing, withdrawn] = [new Set<string>(), new Set<string>()]
  const newsOf = (task: string) => model.task(task).timeline.filter(({ isNews }) => isNews)

  return {
    on(event) {
      if (event.type === 'stored' && event.fact.type === 'erased') {
        for (const { name, isErased } of model.tasks.values()) if (isErased) withdrawn.add(name)
      }
      if (event.type !== 'webhook') return
      const { task } = event
      if (event.change === 'withdrawing') withdrawing.add(task)
      if (event.change === 'withdrawn') withdrawn.add(task)
      if (event.change !== 'heard') return
      must(!withdrawn.has(task), 'a webhook that was withdrawn hears no more', task)

      const last = heardOf.get(task) ?? { state: '', answer: '', counts: [0] }
      const isRepeat = event.body === last.body
      const { state = last.state, text, append } = readPost(event.body)
      const answer = text === undefined || isRepeat ? last.answer : (append ? last.answer : '') + text
      const news = newsOf(task)
      const next = last.counts.filter(
        (count) => news[count]?.state === state && news[count].answer === answer,
      )
      const counts = [...next.map((count) => count + 1), ...(isRepeat ? last.counts : [])]
      must(counts.length > 0, 'a webhook hears the stored events in order, with no gap', task)
      heardOf.set(task, { body: event.body, state, answer, counts })
    },

    whenSettled() {
      for (const task of model.tasks.keys().filter(hasWebhook)) {
        const hasHeardAll = heardOf.get(task)?.counts.includes(newsOf(task).length)
        must(
          hasHeardAll || withdrawing.has(task) || model.task(task).isErased,
          'a webhook hears every event',
          task,
        )
      }
    },
  }
}
