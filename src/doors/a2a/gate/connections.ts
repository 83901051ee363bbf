/** The connections of both ports. They share the process's descriptors with the journal, the sessions and the model. */
import { readFileSync } from 'node:fs'
import type { Socket } from 'node:net'
import { getHeapStatistics } from 'node:v8'
import { Budget, type Reservation } from '../../../runtime/admission/budget.ts'

/** Room for thousands of clients that connect at once, since each is anonymous until its first request is read. */
export const MAX_ANONYMOUS = 4096
/** Several times what a connection takes with a full set of headers. */
const HEAP_BYTES_PER_CONNECTION = 64 * 1024
const SHARE_OF_DESCRIPTORS = 2 / 3

/** The addresses that identify a connection. TLS and gRPC wrap its socket, but still expose these. */
export type Ends = Partial<Pick<Socket, 'remoteAddress' | 'remotePort' | 'localPort'>>

interface Connection {
  readonly key: string
  readonly socket: Socket
  /** How many authenticated requests are under way on it. */
  requests: number
  /** While the connection is busy, it counts towards the share of the caller who made it so. */
  reservation?: Reservation
}

export function connectionLimit(): number {
  const byHeap = getHeapStatistics().heap_size_limit / HEAP_BYTES_PER_CONNECTION
  return Math.floor(Math.min(byHeap, descriptorLimit() * SHARE_OF_DESCRIPTORS))
}

/** The limit on open files. Outside Linux, Node raises it to more connections than the heap allows. */
function descriptorLimit(): number {
  if (process.platform !== 'linux') return Infinity
  return Number(/^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1] ?? Infinity)
}

/** A new connection is always taken. Past the limit, one that does no work makes room for it. */
export class Connections {
  readonly #busy: Budget
  readonly #all = new Map<string, Connection>()
  /** The connections on which no request has authenticated, oldest first. */
  readonly #anonymous = new Set<Connection>()
  /** The connections that are between two requests, longest idle first. */
  readonly #idle = new Set<Connection>()
  #shedCount = 0

  constructor(limit: number) {
    this.#busy = new Budget(limit, 'connections')
  }

  get count(): number {
    return this.#all.size
  }

  get shedCount(): number {
    return this.#shedCount
  }

  accept(socket: Socket): void {
    // A client that has already left has no address.
    if (socket.remotePort === undefined) return void socket.destroy()
    if (this.#all.size >= this.#busy.total || this.#anonymous.size >= MAX_ANONYMOUS) this.#shedOne()
    const connection: Connection = { key: keyOf(socket), socket, requests: 0 }
    this.#all.set(connection.key, connection)
    this.#anonymous.add(connection)
    socket.once('close', () => this.#forget(connection))
  }

  /** Keeps the connection from being shed until the returned function is called. Throws past the caller's share. */
  use(ends: Ends, principal: string): () => void {
    const connection = this.#all.get(keyOf(ends))
    if (!connection) return () => {}
    connection.reservation ??= this.#busy.reserve(principal, 1)
    connection.requests++
    this.#anonymous.delete(connection)
    this.#idle.delete(connection)
    return () => {
      if (--connection.requests > 0) return
      connection.reservation?.release()
      connection.reservation = undefined
      if (this.#all.get(connection.key) === connection) this.#idle.add(connection)
    }
  }

  /**
   * Anonymous connections are closed first, unless they are so few that they are likely to be clients who have just
   * arrived.
   */
  #shedOne(): void {
    const areMany = this.#anonymous.size >= Math.min(this.#busy.total / 4, MAX_ANONYMOUS)
    const [connection] = areMany || this.#idle.size === 0 ? this.#anonymous : this.#idle
    if (!connection) return
    this.#shedCount++
    this.#forget(connection)
    connection.socket.destroy()
  }

  #forget(connection: Connection): void {
    if (this.#all.get(connection.key) === connection) this.#all.delete(connection.key)
    this.#anonymous.delete(connection)
    this.#idle.delete(connection)
  }
}

function keyOf({ remoteAddress, remotePort, localPort }: Ends): string {
  return `${remoteAddress} ${remotePort} ${localPort}`
}
