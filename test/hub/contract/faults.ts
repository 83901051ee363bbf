import { describe, expect, test } from 'vitest'
import { marker } from '../../support/model.ts'
import { until } from '../../support/wait.ts'
import { isEnding, label, type Cluster } from '../support/cluster.ts'
import { ask } from './dispatches.ts'

export function faults(c: Cluster) {
  /** A running task, and a way to end it that waits for the node's journal instead of the hub. */
  async function heldTask() {
    const { prompt, release, reached } = c.model.hold()
    const taskId = await c.dispatch(prompt)
    const { contextId } = await c.reached(taskId, 'WORKING')
    const follower = marker()
    await c.reached(await c.dispatch(follower, { contextId }), 'started')
    await reached()
    async function finish() {
      release()
      await until(() => c.model.requestsFor(follower)[0])
    }
    return { taskId, contextId, finish }
  }

  function expectWhole(taskId: string) {
    const seqs = [...new Set(c.steps(taskId).map(({ seq }) => seq))]
    expect(seqs).toEqual(seqs.map((_, index) => index + 1))
    expect(c.events(taskId).map(label).join(' ')).toMatch(/^(?!.*COMPLETED.*progress).*COMPLETED completed$/)
  }

  describe('a lost link', () => {
    test('comes back after the hub closes it and then refuses a registration', async () => {
      await c.hub.refuse('registerNode', 1)
      await c.rejoined(() => c.hub.disconnect('7'))
      expect((await c.run('hello')).kind).toBe('completed')
      expect(c.dsh.output).toContain('refused for the test')
    })

    test('comes back after a heartbeat is refused', async () => {
      await c.rejoined(() => c.hub.refuse('heartbeat', 1))
      expect((await c.run('hello')).kind).toBe('completed')
    })

    test.each(['down', 'silent', 'deaf'] as const)(
      'loses nothing of a task that ends while it is %s',
      async (state) => {
        const { taskId, finish } = await heldTask()
        if (state === 'down') c.network.cut()
        c.network.state = state
        await finish()
        await c.rejoined(() => c.network.mend())
        expect((await c.ended(taskId)).data.finalResponse).toBe('released')
        expectWhole(taskId)
      },
    )
  })

  describe('an event that the hub refuses', () => {
    test('is sent again, ahead of what followed it', async () => {
      await c.hub.refuse('TASK_STATE_WORKING', 1)
      const { taskId } = await c.run('hello')
      const labels = c.events(taskId).map(label)
      expect(labels.slice(labels.indexOf('WORKING')).join(' ')).toMatch(
        /^WORKING (progress )+COMPLETED completed$/,
      )
    })

    test('is replaced by a minimal one if that goes on, and holds up no other task', async () => {
      const poison = marker()
      await c.hub.refuse(poison, 1000)
      const taskId = await c.dispatch(poison)
      expect((await c.run('hello')).data.finalResponse).toBe('echo: hello')
      const { kind, data } = await c.ended(taskId)
      expect({ kind, ...data }).toMatchObject({ kind: 'completed', truncated: true })
      expect(data.finalResponse).toBeUndefined()
    })
  })

  describe('a restart', () => {
    test('after kill -9 ends every open task, keeps every question and forgets nothing', async () => {
      const word = marker()
      const earlier = await c.run(word)
      const parked = await c.dispatch(ask())
      await c.reached(parked, 'INPUT_REQUIRED')
      const [running, unreported] = [await heldTask(), await heldTask()]
      const queued = await c.dispatch('queued', { contextId: running.contextId })
      await c.reached(queued, 'started')
      c.network.cut()
      await unreported.finish()

      await c.dsh.kill()
      c.network.mend()
      await c.rejoined(() => c.dsh.start())
      await running.finish()
      expect((await c.ended(running.taskId)).data.finalResponse).toBe('released')
      expect((await c.ended(queued)).data.finalResponse).toBe('echo: queued')
      expect((await c.ended(unreported.taskId)).data.finalResponse).toBe('released')
      expect((await c.run('recall', { contextId: earlier.contextId })).data.finalResponse).toBe(word)
      expect((await c.run('teal', { taskId: parked })).data.finalResponse).toContain('teal')
      expectWhole(parked)
      expect(c.steps(parked).filter(({ type }) => type === 'turn/end')).toHaveLength(2)
      expect(new Set(c.steps(parked).map(({ seq }) => seq)).size).toBe(c.steps(parked).length)

      const started = c.events().filter(({ kind }) => kind === 'started')
      await Promise.all(started.map(({ taskId }) => c.ended(taskId)))
      expect(c.events(earlier.taskId).filter(isEnding)).toHaveLength(1)
      const repeat = () => c.dispatch(word, { taskId: earlier.taskId })
      expect(await c.next(repeat, ({ kind }) => kind === 'completed')).toEqual(earlier)
    })

    test('by a reload in the middle of a reconnect leaves no socket open', async () => {
      c.network.cut()
      c.network.state = 'silent'
      const { attempts } = c.network
      await until(() => c.network.attempts > attempts && c.network.open() === 1)
      await c.dsh.reload()
      // The new instance has its own attempt under way, and well within its time limit the old one is gone.
      await until(() => c.network.attempts > attempts + 1 && c.network.open() === 1, 4000)
      expect(await c.dsh.stop()).toBe(0)
    })
  })
}
