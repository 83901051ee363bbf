/** The hub gets each task's states in order and its whole result. Every push leads to a task or to a refusal. */
import { isHubTask } from '../simulation/hub.ts'
import type { World } from '../simulation/world.ts'
import { must, type Checker } from './checker.ts'
import type { Model } from './model.ts'

const withoutRepeats = (states: string[]) =>
  states.filter((state, index) => state !== states[index - 1]).join(' ')

export function hub(world: World, model: Model): Checker {
  const ids = new Set<string>()
  const heard = new Map<string, { kinds: string[]; states: string[] }>()
  /** The opening pushes that the node has neither stored nor refused. */
  const unanswered = new Set<string>()
  const pushes = new Map<string, number>()

  return {
    on(event) {
      if (event.type === 'pushed' && event.message === event.task) {
        pushes.set(event.task, (pushes.get(event.task) ?? 0) + 1)
        if (!model.tasks.has(event.task)) unanswered.add(event.task)
      }
      if (event.type === 'stored') unanswered.delete(event.task!)
      // A push that is not yet stored, and a refusal that is not yet sent, are lost when their node stops.
      if (event.type === 'node') unanswered.clear()
      if (event.type !== 'reported') return
      const { task: name, kind, id, state } = event
      must(event.isRegistered, 'a connection registers before it reports', name)
      if (kind.startsWith('refusal')) {
        unanswered.delete(name)
        const isBelied = kind === 'refusal as failure' && model.tasks.has(name) && pushes.get(name) === 1
        return must(!isBelied, 'a stored task is never reported as refused', name)
      }

      const task = model.task(name)
      const { kinds, states } = heard.get(name) ?? heard.set(name, { kinds: [], states: [] }).get(name)!
      const isEnding = kind === 'completed' || kind === 'failed'
      if (task.ending && states.includes(task.ending)) {
        must(isEnding || state === task.ending, "after a task's last events only they repeat", name)
      }
      if (isEnding) {
        must(
          kind === (task.ending === 'completed' ? 'completed' : 'failed') && task.ending,
          'a reported end is stored',
          name,
        )
        must((event.answer ?? '') === task.answer, 'the hub gets the stored answer', name)
      }
      if (ids.has(id)) return
      ids.add(id)
      kinds.push(kind)
      if (state) states.push(state)
      const stored = withoutRepeats(task.timeline.map((step) => step.state))
      must(stored.startsWith(withoutRepeats(states)), 'the hub hears states in order, with no gap', name)
    },

    whenSettled() {
      must(unanswered.size === 0, 'every push is stored or refused aloud', [...unanswered].join())
      for (const { name, timeline } of model.tasks.values()) {
        if (!isHubTask(name)) continue
        const { kinds = [], states = [] } = heard.get(name) ?? {}
        must(
          withoutRepeats(states) === withoutRepeats(timeline.map(({ state }) => state)),
          'the hub hears every state',
          name,
        )
        must(
          kinds[1] === 'started' && /^(completed|failed)$/.test(kinds.at(-1)!),
          'the hub hears the start and the end',
          name,
        )
      }
    },

    whenStopped() {
      must(!world.hub.isLinked, 'unloading closes the link')
    },
  }
}
