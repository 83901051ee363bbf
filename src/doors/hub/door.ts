/** Connects the hub's pushes and reports to the node. The link is passed in, so the simulation can supply its own. */
import { z } from 'zod'
import { invalid } from '../../../machines/refusal.ts'
import { describeError } from '../../common/errors.ts'
import type { HubLink } from '../../runtime/ports/hub.ts'
import type { HubEvent, HubRelay, OutgoingMessage } from '../../runtime/ports/peers.ts'
import { hubChannel } from './channel.ts'
import { Receiver } from './receiver.ts'
import type { HubOptions } from './options.ts'
import { roomBeside } from './reports/size.ts'
import { HEARTBEAT, registration } from './wire.ts'

const taskEvent = z.object({
  taskId: z.string(),
  contextId: z.string().nullish(),
  kind: z.string(),
  message: z.string().nullish(),
  data: z.record(z.string(), z.unknown()).nullish(),
})

export class HubDoor implements HubRelay {
  readonly #options: HubOptions
  readonly #listeners = new Set<(event: HubEvent) => void>()

  /** Construct it before the runtime starts. The supervisor connects after recovery, and disconnects on stopping. */
  constructor(options: HubOptions, link: HubLink) {
    const { node, settings } = options
    const receiver = new Receiver(options)
    this.#options = options
    node.deliveries.serve('hub', hubChannel(options))
    node.hub.attach({
      link,
      registration: registration(settings.nodeId, settings.dshVersion),
      heartbeat: HEARTBEAT,
      heartbeatIntervalMs: settings.heartbeatIntervalMs,
      receive: async (method, pushed) =>
        method === 'taskEventReceived' ? this.#broadcast(pushed) : receiver.receive(method, pushed),
    })
  }

  async sendA2AMessage(outgoing: OutgoingMessage): Promise<void> {
    const { node, settings, secrets } = this.#options
    const argument = secrets.maskAll(outgoing)
    if (roomBeside(argument, settings.maxMessageBytes) < 0) {
      throw invalid(`the message is over the hub's limit of ${settings.maxMessageBytes} bytes`)
    }
    await node.hub.invoke({ method: 'sendA2AMessage', argument })
  }

  onTaskEvent(listener: (event: HubEvent) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  #broadcast(pushed: unknown): void {
    if (this.#listeners.size === 0) return
    try {
      const event = taskEvent.parse(pushed)
      for (const listener of this.#listeners) listener(event)
    } catch (error) {
      this.#options.log.warn("ignored another node's event", { error: describeError(error) })
    }
  }
}
