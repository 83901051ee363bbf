/** A small SignalR hub on loopback. Like a real ClusterLinkHub, it does not store, resend or acknowledge anything. */
import { randomUUID } from 'node:crypto'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { WebSocketServer, type WebSocket } from 'ws'
import { z } from 'zod'
import { closeNow, listenOnLoopback } from './loopback.ts'
import { serveSignalR, type SignalRClient } from './signalr-server.ts'

const PATH = '/cluster-link/hub'

const text = z.string().refine((value) => value.isWellFormed())
const object = z.record(z.string(), z.unknown())
const registration = z.object({
  nodeId: z.string(),
  link: z.looseObject({ protocol: z.literal('dsh') }),
})
const taskEvent = z.looseObject({
  taskId: text.min(1),
  kind: text,
  message: text.nullish(),
  data: object.nullish(),
})
const outgoing = z.object({ toNodeId: z.string(), correlationId: z.string().nullish(), message: object })
const payload = z.looseObject({
  id: z.string(),
  toNodeId: z.string(),
  payloadType: z.string(),
  payload: object,
})

export type TaskEvent = z.output<typeof taskEvent>

export interface HubInvocation {
  readonly method: string
  readonly argument: unknown
}

export interface LocalHubOptions {
  /** Each node's key, by its id. */
  readonly keys: Readonly<Record<string, string>>
  /** Sees every call first, and refuses it by throwing. */
  readonly screen?: (call: HubInvocation) => void
  /** Answers plain HTTP requests on the same port. */
  readonly onRequest?: RequestListener
}

interface Peer {
  readonly client: SignalRClient
  readonly key: string | undefined
  snapshot?: { readonly nodeId: string }
}

export class LocalHub {
  readonly #options: LocalHubOptions
  readonly #server
  readonly #sockets
  readonly #nodes = new Map<string, Peer>()
  readonly #listeners = new Set<(call: HubInvocation) => void>()

  private constructor(options: LocalHubOptions) {
    this.#options = options
    this.#server = createServer(options.onRequest ?? ((_request, response) => response.writeHead(404).end()))
    this.#sockets = new WebSocketServer({ server: this.#server, path: PATH })
    this.#sockets.on('connection', (socket, { headers }) =>
      this.#accept(socket, headers.authorization?.replace(/^Bearer /, '')),
    )
  }

  static async start(options: LocalHubOptions): Promise<LocalHub> {
    const hub = new LocalHub(options)
    await listenOnLoopback(hub.#server)
    return hub
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}${PATH}`
  }

  /** Returns `false` if the node is offline, in which case the push is lost. */
  push(nodeId: string, method: string, argument: unknown): boolean {
    this.#nodes.get(nodeId)?.client.push(method, argument)
    return this.#nodes.has(nodeId)
  }

  disconnect(nodeId: string): void {
    this.#nodes.get(nodeId)?.client.close()
    this.#nodes.delete(nodeId)
  }

  /** Calls `listener` for every call that the hub has accepted. */
  onCall(listener: (call: HubInvocation) => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  close(): Promise<void> {
    for (const socket of this.#sockets.clients) socket.terminate()
    return closeNow(this.#server)
  }

  #accept(socket: WebSocket, key: string | undefined): void {
    const client = serveSignalR(socket, (method, [argument]) => {
      const call = { method, argument }
      this.#options.screen?.(call)
      const result = this.#serve(peer, call)
      for (const listener of this.#listeners) listener(call)
      return result
    })
    const peer: Peer = { client, key }
    socket.on('close', () => {
      for (const [nodeId, node] of this.#nodes) if (node === peer) this.#nodes.delete(nodeId)
    })
  }

  #serve(peer: Peer, { method, argument }: HubInvocation): unknown {
    if (method === 'registerNode') return this.#register(peer, registration.parse(argument))
    const { snapshot } = peer
    if (!snapshot || this.#nodes.get(snapshot.nodeId) !== peer) throw new Error('the node is not registered')
    switch (method) {
      case 'heartbeat':
        return { ...snapshot, lastHeartbeatUtc: now() }
      case 'reportTaskEvent': {
        const event = taskEvent.parse(argument)
        return this.#nodes.forEach(({ client }) => client.push('taskEventReceived', event))
      }
      case 'reportPayload':
        return void payload.parse(argument)
      case 'sendA2AMessage': {
        const sent = outgoing.parse(argument)
        const envelope = {
          ...sent,
          messageId: randomUUID(),
          fromNodeId: snapshot.nodeId,
          timestampUtc: now(),
        }
        if (!this.push(sent.toNodeId, 'a2aMessageReceived', envelope))
          throw new Error('the target node is offline')
        return envelope
      }
      default:
        throw new Error(`Failed to invoke '${method}'. Method does not exist.`)
    }
  }

  #register(peer: Peer, { nodeId, link }: z.output<typeof registration>): object {
    const { key } = peer
    if (key === undefined || key !== this.#options.keys[nodeId]) throw new Error('unknown node or wrong key')
    if (this.#nodes.get(nodeId) !== peer) this.disconnect(nodeId)
    const snapshot = {
      nodeId,
      link,
      connectionId: randomUUID(),
      registeredAtUtc: now(),
      lastHeartbeatUtc: now(),
      key,
    }
    peer.snapshot = snapshot
    this.#nodes.set(nodeId, peer)
    return snapshot
  }
}

function now(): string {
  return new Date().toISOString()
}
