import type { HubCall, HubLink } from '../../../src/runtime/ports/hub.ts'
import type { Move } from './events.ts'
import type { Node } from './node.ts'
import { SIMULATED } from './operations.ts'
import type { WorldView } from './world-view.ts'

interface Connection {
  node: Node
  listener: Parameters<HubLink['connect']>[0]
  /** The calls that the hub has yet to take, in order. The first stands for opening the connection. */
  calls: { call: HubCall; resolve(reply?: unknown): void; reject(error: Error): void }[]
  isRegistered: boolean
}

/**
 * A hub at the far end of a link that can drop at any moment. Its coordinator dispatches into
 * conversation `h`, and another node sends envelopes into conversation `e`.
 */
export class Hub {
  readonly #world: WorldView
  readonly #pushes = new Map<string, [method: string, payload: object]>()
  #connection: Connection | undefined

  constructor(world: WorldView) {
    this.#world = world
  }

  linkOf(node: Node): HubLink {
    return {
      connect: (listener) => {
        const connection: Connection = { node, listener, calls: [], isRegistered: false }
        if (!node.isDead) this.#connection = connection
        const invoke = (call: HubCall) =>
          new Promise((resolve, reject) => {
            connection.calls.push({ call, resolve, reject })
            if (!this.#world.operations.slow.has('invoke')) queueMicrotask(() => this.#acceptAll())
          })
        invoke({ method: 'connect' }).then(
          () => listener.opened(),
          () => {},
        )
        return { invoke, close: () => this.#end(connection) }
      },
    }
  }

  get isLinked() {
    return this.#connection !== undefined && !this.#connection.node.isDead
  }

  moves(): Move[] {
    if (!this.isLinked) return []
    const connection = this.#connection!
    const moves: Move[] = [
      { name: 'link drops', weight: 3, trouble: 'link', make: () => this.#drop(connection) },
    ]
    if (connection.calls.length > 0) {
      moves.push(
        {
          name: 'hub accepts all calls',
          weight: connection.isRegistered ? 10 : 60,
          make: () => this.#acceptAll(),
        },
        { name: 'hub accepts one call', weight: 8, make: () => this.#take(connection).resolve() },
        {
          name: 'link drops before a reply',
          weight: 14,
          trouble: 'link',
          make: () => this.#loseReply(connection),
        },
      )
    }
    if (!connection.isRegistered) return moves
    for (const to of ['h', 'e']) moves.push({ name: `send to ${to}`, weight: 9, make: () => this.#send(to) })
    for (const message of [...this.#pushes.keys()].slice(-2)) {
      moves.push({ name: `repeat ${message}`, weight: 2, make: () => this.#push(message) })
    }
    for (const [task, { request }] of this.#world.openTasks) {
      if (request && isHubTask(task))
        moves.push({ name: `reply to ${task}`, weight: 10, make: () => this.#reply(task, request) })
    }
    return moves
  }

  #send(to: string) {
    const task = this.#world.nextName(to)
    this.#pushes.set(task, to === 'h' ? dispatch(task, task) : envelope(task, task, { contextId: to }))
    this.#push(task)
  }

  /** Answers a task. A dispatch is named by its text, so it needs unique words, and only a no may have words added. */
  #reply(task: string, questionId: string) {
    const isDispatch = task.startsWith('h')
    const message = this.#world.nextName(`${task}-${isDispatch ? 'no' : 'yes'}`)
    const [taskId, metadata] = [this.#world.store.aliases.get(task)!, { questionId }]
    this.#pushes.set(
      message,
      isDispatch
        ? dispatch(taskId, `no, ${message}`, metadata)
        : envelope(message, 'yes', { taskId, metadata }),
    )
    this.#push(message)
  }

  #push(message: string) {
    this.#world.note({ type: 'pushed', message, task: message.split('-')[0]! })
    this.#connection!.listener.pushed(...this.#pushes.get(message)!)
  }

  #take(connection: Connection) {
    const taken = connection.calls.shift()!
    const { method, argument } = taken.call as { method: string; argument: any }
    if (method === 'registerNode') connection.isRegistered = true
    if (method !== 'reportTaskEvent') return taken
    const { taskId, kind, data } = argument
    this.#world.note({
      type: 'reported',
      task: this.#world.store.nameOf(taskId) ?? data.refusedTaskId ?? taskId,
      kind: data.refusal ? (data.refusedTaskId ? 'refusal' : 'refusal as failure') : kind,
      id: data.eventId,
      state: data.status?.state.replace('TASK_STATE_', '').replace('_', '-').toLowerCase(),
      answer: data.finalResponse,
      isRegistered: connection.isRegistered,
    })
    return taken
  }

  #acceptAll() {
    while (this.isLinked && this.#connection!.calls.length > 0) this.#take(this.#connection!).resolve()
  }

  #loseReply(connection: Connection) {
    connection.calls.unshift(this.#take(connection))
    this.#drop(connection)
  }

  #drop(connection: Connection) {
    const unanswered = connection.calls.filter(({ call }) => call.method === 'reportTaskEvent').length
    this.#world.note({ type: 'linkDropped', unanswered })
    this.#end(connection)
    connection.listener.lost(new Error(SIMULATED))
  }

  #end(connection: Connection) {
    if (this.#connection === connection) this.#connection = undefined
    for (const { reject } of connection.calls.splice(0)) reject(new Error(SIMULATED))
  }
}

export const isHubTask = (task: string) => /^[he]/.test(task)

function dispatch(taskId: string, prompt: string, metadata?: object): [string, object] {
  return ['taskDispatched', { taskId, contextId: 'h', prompt, metadata }]
}

function envelope(messageId: string, text: string, fields: object): [string, object] {
  const message = { messageId, role: 'ROLE_USER', parts: [{ text }], ...fields }
  return ['a2aMessageReceived', { fromNodeId: 'other', correlationId: messageId, message }]
}
