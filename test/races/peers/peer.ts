import type { HubEvent, HubRelay } from '../../../src/runtime/ports/peers.ts'
import type { Move } from '../simulation/events.ts'
import type { Node } from '../simulation/node.ts'
import type { World } from '../simulation/world.ts'

interface Task {
  id: string
  contextId: string
  state: 'WORKING' | 'INPUT_REQUIRED' | 'COMPLETED' | 'FAILED' | 'CANCELED'
  /** The id and text of the task's latest message. */
  messageId: string
  text: string
  hangs?: boolean
  streams: Set<{ write(result: object): void; end(error?: Error): void }>
}

const CARD = {
  capabilities: { streaming: true },
  supportedInterfaces: [{ url: '/', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
}

/** A simulated peer, reached by A2A's JSON-RPC or over the hub. It recognises a repeated message only by its id. */
export class Peer {
  readonly #world: World
  readonly #tasks: Task[] = []
  readonly #receipts = new Map<string, Task>()
  readonly #listeners = new Set<(event: HubEvent) => void>()

  constructor(world: World) {
    this.#world = world
  }

  recover() {
    for (const task of this.#tasks) task.hangs = false
  }

  moves(): Move[] {
    const working = this.#tasks.filter(({ state, hangs }) => state === 'WORKING' && !hangs)
    return working.flatMap((task): Move[] => {
      const move = (verb: string, weight: number, make: () => unknown) => ({
        name: `peer ${verb} ${task.text}`,
        weight,
        make,
      })
      return [
        move('answers', 14, () => this.#settle(task, 'COMPLETED')),
        move('asks about', 10, () => this.#settle(task, 'INPUT_REQUIRED')),
        move('fails', 2, () => this.#settle(task, 'FAILED')),
        move('hangs on', 4, () => (task.hangs = true)),
        move('loses its reply to', 5, () => this.#loseReply(task)),
      ]
    })
  }

  relayOf(node: Node): HubRelay {
    return {
      sendA2AMessage: ({ message }: any) =>
        this.#request(node, 'send', () => {
          const task = this.#take(message)
          const refusal = { taskId: message.messageId, kind: 'failed', data: { refusal: 'wrongState' } }
          this.#broadcast(task ? broadcastOf(task, message.messageId) : refusal)
        }),
      onTaskEvent: (listener) => {
        this.#listeners.add(listener)
        return () => this.#listeners.delete(listener)
      },
    }
  }

  fetchOf(node: Node): typeof fetch {
    return async (_url, { body, signal }: any) => {
      signal.throwIfAborted()
      if (!body) return Response.json(CARD)
      const request = JSON.parse(body)
      const { promise, resolve, reject } = Promise.withResolvers<Response>()
      signal.addEventListener('abort', () => reject(signal.reason))
      void this.#request(node, request.method, () => this.#serve(request, signal)).then(resolve, reject)
      return promise
    }
  }

  /** Makes a request to the peer, which a move can delay, fail, or let take effect and lose its reply. */
  #request<Result>(node: Node, method: string, perform: () => Result) {
    return node.call({ kind: 'invoke', subject: `peer ${method}`, perform, isRemote: true })
  }

  #serve({ id, method, params }: any, signal: AbortSignal): Response {
    const envelope = (fields: object) => ({ jsonrpc: '2.0', id, ...fields })
    const task = params.message
      ? this.#take(params.message)
      : this.#tasks.find((each) => each.id === params.id)
    if (!task) return Response.json(envelope({ error: { code: -32004, message: 'the task is not waiting' } }))
    if (method === 'CancelTask') {
      this.#world.note({ type: 'peer', what: 'canceled', text: task.text })
      this.#settle(task, 'CANCELED')
    }
    if (method.endsWith('Task') && method !== 'SubscribeToTask')
      return Response.json(envelope({ result: wireOf(task) }))
    const start = (controller: ReadableStreamDefaultController) => {
      const stream = {
        write: (result: object) =>
          controller.enqueue(Buffer.from(`data: ${JSON.stringify(envelope({ result }))}\n\n`)),
        end: (error?: Error) =>
          task.streams.delete(stream) && (error ? controller.error(error) : controller.close()),
      }
      task.streams.add(stream)
      stream.write({ task: wireOf(task) })
      signal.addEventListener('abort', () => stream.end(signal.reason))
      if (task.state !== 'WORKING' || signal.aborted) stream.end()
    }
    return new Response(new ReadableStream({ start }), { headers: { 'content-type': 'text/event-stream' } })
  }

  /** Returns `undefined` if the message answers a question that is not open. */
  #take({ messageId, contextId, taskId, metadata, parts: [{ text }] }: any): Task | undefined {
    const asking = this.#tasks.find(
      (task) =>
        task.id === taskId &&
        task.state === 'INPUT_REQUIRED' &&
        (metadata.questionId ?? task.text) === task.text,
    )
    const original = this.#receipts.get(messageId)
    this.#world.note({
      type: 'peer',
      what: 'received',
      text,
      id: messageId,
      answers: original ? undefined : asking?.text,
    })
    if (original || (taskId && !asking)) return original
    const id = this.#world.nextName('remote')
    const task = Object.assign(asking ?? { id, contextId: contextId ?? `chat-${id}`, streams: new Set() }, {
      state: 'WORKING',
      messageId,
      text,
    }) as Task
    if (!asking) this.#tasks.push(task)
    this.#receipts.set(messageId, task)
    return task
  }

  #settle(task: Task, state: Task['state']) {
    task.state = state
    for (const stream of task.streams) {
      stream.write({ task: wireOf(task) })
      stream.end()
    }
    this.#broadcast(broadcastOf(task, task.messageId))
  }

  #loseReply(task: Task) {
    task.state = 'COMPLETED'
    this.#world.note({ type: 'peer', what: 'unheard', text: task.text })
    for (const stream of task.streams) stream.end(new TypeError('terminated'))
  }

  #broadcast(event: HubEvent) {
    for (const listener of this.#listeners) listener(event)
  }
}

function wireOf({ id, contextId, state, text }: Task) {
  const message = { messageId: text, role: 'ROLE_AGENT', parts: [{ text: `about ${text}` }] }
  return { id, contextId, status: { state: `TASK_STATE_${state}`, ...(state !== 'WORKING' && { message }) } }
}

function broadcastOf(task: Task, correlationId: string): HubEvent {
  const kind = { COMPLETED: 'completed', FAILED: 'failed' }[task.state as string] ?? 'a2a.status-update'
  // Over the hub the peer gives its questions ids, as dsh-a2a-node does. Over A2A it does not, like other servers.
  const { state, message } = wireOf(task).status
  const status = { state, message: message && { ...message, metadata: { questionId: task.text } } }
  const data = { correlationId, status, finalResponse: `about ${task.text}` }
  return {
    taskId: task.id,
    contextId: task.contextId,
    kind,
    data: kind === 'failed' ? { ...data, errorMessage: 'no' } : data,
  }
}
