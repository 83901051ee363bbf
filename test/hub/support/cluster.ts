/** A hub, real dsh as its node 7, the network between them, and the coordinator's view of it all. */
import { randomUUID } from 'node:crypto'
import { prepareDsh, type DshOptions } from '../../support/dsh.ts'
import { until } from '../../support/wait.ts'
import { KEYS, type TestHub } from './hubs.ts'
import { startNetwork } from './network.ts'

export type Cluster = Awaited<ReturnType<typeof startCluster>>

export const isEnding = ({ kind }: any) => kind === 'completed' || kind === 'failed'

/** An event's kind, with the state of a status update: `started`, `WORKING`. */
export const label = ({ kind, data }: any) => data?.status?.state.replace('TASK_STATE_', '') ?? kind

export async function startCluster(hub: TestHub, options: DshOptions = {}) {
  const network = await startNetwork(hub.url)
  const env = { SUNSET_HUB_URL: network.url, SUNSET_NODE_ID: '7', SUNSET_NODE_TOKEN: KEYS[7], ...options.env }
  const view = viewOf(hub)
  const dsh = await prepareDsh({ ...options, env })
  await view.rejoined(() => dsh.start())
  return { ...view, network, dsh, model: dsh.model }
}

/** What a coordinator can do to node 7, and see of it. */
export function viewOf(hub: TestHub) {
  const argumentsOf = (name: string) =>
    hub.calls.filter(({ method }) => method === name).map((call) => call.argument)
  const registrations = () => argumentsOf('registerNode').filter(({ nodeId }) => nodeId === '7')
  const events = (taskId?: string) =>
    argumentsOf('reportTaskEvent').filter((event) => taskId === undefined || event.taskId === taskId)
  const ended = (taskId: string) => until(() => events(taskId).find(isEnding))

  async function dispatch(prompt: string, fields: Record<string, any> = {}) {
    const taskId: string = fields.taskId ?? randomUUID()
    await hub.push('7', 'taskDispatched', { taskId, contextId: null, metadata: null, prompt, ...fields })
    return taskId
  }

  /** Resolves to the first event that `matches` and comes after `act` began. */
  async function next(act: () => Promise<unknown>, matches: (event: any) => unknown = isEnding) {
    const seen = events().length
    await act()
    return until(() => events().slice(seen).find(matches))
  }

  return {
    hub,
    argumentsOf,
    registrations,
    events,
    ended,
    dispatch,
    next,
    /** Dispatches a task, and resolves to its `completed` or `failed` event. */
    run: async (prompt: string, fields?: Record<string, any>) => ended(await dispatch(prompt, fields)),
    reached: (taskId: string, name: string) =>
      until(() => events(taskId).find((event) => label(event) === name)),
    steps: (taskId: string) => events(taskId).flatMap(({ data }) => data.events ?? []),
    /** An envelope from another node. */
    send(text: string, { fromNodeId = '8', correlationId = null, ...message }: Record<string, any> = {}) {
      return hub.push('7', 'a2aMessageReceived', {
        messageId: randomUUID(),
        fromNodeId,
        toNodeId: '7',
        correlationId,
        message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...message },
        timestampUtc: new Date().toISOString(),
      })
    },
    /** Resolves once `act` is done and the node has registered anew. */
    async rejoined(act: () => unknown) {
      const count = registrations().length
      await act()
      await until(() => registrations().length > count)
    },
  }
}
