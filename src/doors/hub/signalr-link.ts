/** The hub link, on Microsoft's SignalR client. */
import {
  HttpTransportType,
  HubConnectionBuilder,
  HubConnectionState,
  NullLogger,
  type HubConnection as SignalRConnection,
  type IHttpConnectionOptions,
} from '@microsoft/signalr'
import { WebSocket, type ClientOptions } from 'ws'
import type { JsonObject } from '../../../machines/vocabulary.ts'
import { firstOfErrors } from '../../common/errors.ts'
import { tunnelTo } from '../../common/proxy.ts'
import {
  HubRefusal,
  type HubCall,
  type HubConnection,
  type HubLink,
  type HubListener,
} from '../../runtime/ports/hub.ts'
import { PUSHES } from './wire.ts'

const CLOSED_WITH_ERROR = 'Server returned an error on close'
/** A longer push ends the link before it is held in memory. */
const MAX_PUSH_BYTES = 32 * 2 ** 20

/** `isLocal` marks the launcher's demo hub, which is on loopback and so is never reached through a proxy. */
export function signalRLink(url: string, key: string, isLocal = false): HubLink {
  return { connect: (listener) => connect(url, key, isLocal, listener) }
}

function connect(url: string, key: string, isLocal: boolean, listener: HubListener): HubConnection {
  let socket: WebSocket | undefined
  let socketError: Error | undefined
  let isClosed = false
  const tunnel = new AbortController()

  // Keeps hold of the socket, since SignalR cannot abort one that is opening, close a silent one, or say
  // why one failed.
  class HeldSocket extends WebSocket {
    constructor(address: string, protocols: undefined, options: ClientOptions) {
      if (isClosed) throw new Error('the link was closed')
      const agent = isLocal ? undefined : tunnelTo(new URL(url), tunnel.signal)
      super(address, protocols, { ...options, agent, maxPayload: MAX_PUSH_BYTES })
      socket = this.on('error', (error) => (socketError = error))
    }
  }
  const options: IHttpConnectionOptions & { WebSocket: unknown } = {
    transport: HttpTransportType.WebSockets,
    skipNegotiation: true,
    accessTokenFactory: () => key,
    WebSocket: HeldSocket,
  }
  const client = new HubConnectionBuilder()
    .withUrl(url, options)
    .configureLogging(NullLogger.instance)
    .build()

  for (const method of PUSHES) client.on(method, (payload: unknown) => listener.pushed(method, payload))
  // Replies that arrived before the close are handled first, or the wrong call would be blamed for it.
  client.onclose((error) => setImmediate(() => listener.lost(lossOf(error))))
  client.start().then(
    () => listener.opened(),
    (error: unknown) =>
      listener.lost(new Error('could not connect', { cause: firstOfErrors(socketError) ?? error })),
  )
  return {
    invoke: (call) => invoke(client, call),
    close() {
      isClosed = true
      // The client sends in a later microtask, so wait for its last message to go out.
      setImmediate(() => {
        socket?.terminate()
        tunnel.abort()
      })
    },
  }
}

async function invoke(client: SignalRConnection, { method, argument }: HubCall): Promise<unknown> {
  try {
    return await client.invoke(method, ...(argument ? [wellFormed(argument)] : []))
  } catch (error) {
    // A socket that has begun to close makes the client throw a string, before it changes its state.
    const isAnswer = error instanceof Error && client.state === HubConnectionState.Connected
    throw isAnswer ? new HubRefusal(error.message) : new Error('the link was lost', { cause: error })
  }
}

function lossOf(error: Error | undefined): Error {
  if (error?.message.startsWith(CLOSED_WITH_ERROR)) return new HubRefusal(error.message)
  return new Error('the link was lost', { cause: error })
}

/** Replaces lone surrogates. JSON writes them as escapes, which can make a hub drop all of its clients. */
function wellFormed(argument: JsonObject): unknown {
  const json = JSON.stringify(argument)
  if (!json.includes('\\ud')) return argument
  return JSON.parse(
    json.replaceAll(/(\\\\)|\\ud[89a-f]\w\w/g, (_match, backslash?: string) => backslash ?? '\uFFFD'),
  )
}
