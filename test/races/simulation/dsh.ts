import { agentUnavailable, historyUnavailable } from '../../../machines/failures.ts'
import {
  AgentError,
  type Agent,
  type AgentHost,
  type OpenRequest,
  type Prompt,
  type TurnListener,
  type TurnResult,
} from '../../../src/runtime/ports/agents.ts'
import { nameOfMessage, type Move } from './events.ts'
import type { Node } from './node.ts'
import { SIMULATED } from './operations.ts'
import { Turn } from './turn.ts'
import type { WorldView } from './world-view.ts'

/** A stand-in for dsh. It enforces no rules: it does what it is asked, and the checkers judge the result. */
export class Dsh {
  readonly #world: WorldView
  readonly #lengthOnDisk = new Map<string, number>()
  #agents: SimulatedAgent[] = []
  #handles = 0

  constructor(world: WorldView) {
    this.#world = world
  }

  hostOf(node: Node): AgentHost {
    const place = () =>
      node.call({ kind: 'place', subject: 'conversation', perform: () => ({ cwd: '/work', presetId: null }) })
    return {
      place,
      locate: place,
      open: (request) => this.#open(node, request),
      findFootprint: async (bindings) =>
        ({ sessionIds: bindings.map(({ sessionId }) => sessionId) }) as never,
      removeFootprint: ({ sessionIds: sessions }) =>
        node.call({
          kind: 'remove',
          subject: 'sessions',
          perform: () => node.note({ type: 'sessionsRemoved', node: node.name, sessions }),
        }),
    }
  }

  forget(node: Node) {
    this.#agents = this.#agents.filter((agent) => agent.node !== node)
  }

  moves(canAct = (_node: Node) => true): Move[] {
    return this.#agents.flatMap((agent) => (canAct(agent.node) ? agent.moves() : []))
  }

  #open(node: Node, request: OpenRequest) {
    const { binding, historyLength } = request
    const conversation = this.#world.conversationOfSession.get(binding.sessionId)!
    const on = { node: node.name, conversation, handle: ++this.#handles }
    node.note({ type: 'opening', ...on, session: binding.sessionId, historyLength })
    return node.call({
      kind: 'open',
      subject: conversation,
      perform: () => {
        const agent = new SimulatedAgent(node, on, request, this.#lengthOnDisk, this.#world)
        this.#agents.push(agent)
        node.note({ type: 'opened', ...on })
        return agent
      },
      fail() {
        node.note({ type: 'openFailed', ...on })
        if (historyLength !== null) return new AgentError(historyUnavailable('the session is damaged'))
      },
      failForNow() {
        node.note({ type: 'openFailed', ...on, isTemporary: true })
        return new AgentError(agentUnavailable(SIMULATED), { isTemporary: true })
      },
    })
  }
}

type On = { node: string; conversation: string; handle: number }

class SimulatedAgent implements Agent {
  readonly node: Node
  readonly #on: On
  readonly #request: OpenRequest
  readonly #lengthOnDisk: Map<string, number>
  readonly #world: WorldView
  #length: number
  #turn: Turn | undefined
  #isGone = false

  constructor(node: Node, on: On, request: OpenRequest, lengthOnDisk: Map<string, number>, world: WorldView) {
    this.node = node
    this.#on = on
    this.#request = request
    this.#lengthOnDisk = lengthOnDisk
    this.#world = world
    this.#length = lengthOnDisk.get(request.binding.sessionId) ?? 0
  }

  async run(prompt: Prompt, listener: TurnListener): Promise<TurnResult> {
    const { id: promptId, taskId, answers, continuation } = prompt
    const on = { ...this.#on, task: this.#world.store.nameOf(taskId)! }
    this.node.note({
      type: 'prompted',
      ...on,
      message: nameOfMessage(prompt.takeMessage()),
      answers: answers?.id,
      promptId,
      continuation,
    })
    const turn = (this.#turn = new Turn(on, listener, this.node.note, this.#world.nextName, () =>
      this.#store(),
    ))
    this.#length++
    if (this.#isGone) turn.end('interrupted')
    return turn.result
  }

  stop() {
    this.#turn?.stop()
  }

  flush() {
    return this.node.call({
      kind: 'flush',
      subject: this.#on.conversation,
      perform: () => {
        this.node.note({ type: 'flushed', ...this.#on, length: this.#store() })
        return this.#length
      },
      fail: () => this.node.note({ type: 'flushFailed', ...this.#on }),
      failForNow: () => {
        this.node.note({ type: 'flushFailed', ...this.#on, isTemporary: true })
        return new AgentError(agentUnavailable(SIMULATED), { isTemporary: true })
      },
    })
  }

  #store() {
    const { sessionId } = this.#request.binding
    this.#lengthOnDisk.set(sessionId, Math.max(this.#length, this.#lengthOnDisk.get(sessionId) ?? 0))
    return this.#length
  }

  dispose() {
    this.node.note({ type: 'disposing', ...this.#on })
    const end = () => {
      this.#isGone = true
      this.#turn?.end('interrupted')
      this.node.note({ type: 'disposed', ...this.#on })
    }
    return this.node.call({ kind: 'dispose', subject: this.#on.conversation, perform: end, fail: end })
  }

  moves(): Move[] {
    if (this.#isGone) return []
    const lose = () => {
      this.#isGone = true
      this.node.note({ type: 'lost', ...this.#on })
      if (this.#turn?.isRunning) this.#turn.end('interrupted')
      else this.#request.onLost()
    }
    const name = `dsh drops ${this.#on.conversation}`
    return [{ name, weight: 1.5, trouble: 'agent', make: lose }, ...(this.#turn?.moves() ?? [])]
  }
}
