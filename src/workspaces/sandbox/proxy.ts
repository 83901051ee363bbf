/** A sandbox's one way out: an HTTP proxy on a Unix socket, for the hosts that the operator has listed. */
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http'
import { connect, type Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pipeline, type Duplex } from 'node:stream'
import { allowedAddresses, ForbiddenHost, type HostRules } from './allowed-hosts.ts'

export interface Proxy extends AsyncDisposable {
  readonly socket: string
}

/** Each connection takes two of the node's file descriptors. Connections over this limit are closed at once. */
const MAX_CONNECTIONS = 64

export async function openProxy(rules: () => HostRules): Promise<Proxy> {
  await using opened = new AsyncDisposableStack()
  const directory = await mkdtemp(join(tmpdir(), 'a2a-proxy-'))
  opened.defer(() => rm(directory, { recursive: true, force: true }))

  const server = createServer({ requestTimeout: 0 })
  server.maxConnections = MAX_CONNECTIONS
  server.on('request', (incoming, response) => {
    forward(rules(), incoming, response).catch((error: unknown) => {
      const { status, reason } = refusalOf(error)
      if (response.headersSent) response.destroy()
      else response.writeHead(status).end(`${reason}\n`)
    })
  })
  server.on('connect', ({ url }, client, head) => {
    client.on('error', () => client.destroy())
    tunnel(rules(), url ?? '', client, head).catch((error: unknown) => {
      const { status, reason } = refusalOf(error)
      client.end(`HTTP/1.1 ${status} ${reason}\r\n\r\n`, () => client.destroy())
    })
  })
  const socket = join(directory, 'socket')
  await once(server.listen(socket), 'listening')
  // An accept that fails for want of descriptors costs only that connection.
  server.on('error', () => {})
  opened.defer(() => void server.close())

  const kept = opened.move()
  return { socket, [Symbol.asyncDispose]: () => kept.disposeAsync() }
}

/** The clients that have a request under way. Pipelined requests would each open a connection beyond the limit. */
const busy = new WeakSet<Socket>()

async function forward(rules: HostRules, incoming: IncomingMessage, response: ServerResponse): Promise<void> {
  const client = incoming.socket
  if (busy.has(client)) return void client.destroy()
  busy.add(client)
  response.shouldKeepAlive = false

  const url = URL.parse(incoming.url ?? '')
  if (url?.protocol !== 'http:') throw new ForbiddenHost('this proxy takes http:// addresses and CONNECT')
  const upstream = await dial(rules, url.hostname, Number(url.port || 80), client)
  const { 'proxy-connection': _hop, ...headers } = incoming.headers
  const outgoing = request({
    createConnection: () => upstream,
    method: incoming.method,
    path: url.pathname + url.search,
    headers: { ...headers, host: url.host, connection: 'close' },
  })
  outgoing.on('error', () => upstream.destroy())
  const [answer] = (await once(incoming.pipe(outgoing), 'response')) as [IncomingMessage]
  pipeline(answer, response.writeHead(answer.statusCode!, answer.rawHeaders), () => client.destroySoon())
}

async function tunnel(rules: HostRules, authority: string, client: Duplex, head: Buffer): Promise<void> {
  const [, host, port] = /^([\w.:[\]-]+):(\d+)$/u.exec(authority) ?? []
  if (!host) throw new ForbiddenHost('CONNECT takes a host and a port')
  const upstream = await dial(rules, host, Number(port), client)
  client.write('HTTP/1.1 200 Connection established\r\n\r\n')
  upstream.write(head)
  upstream.once('close', () => client.end(() => client.destroy()))
  client.pipe(upstream).pipe(client)
}

/** Connects to an allowed host. The connection is closed when the client's is. */
async function dial(rules: HostRules, host: string, port: number, client: Duplex): Promise<Socket> {
  const hangUp = new AbortController()
  client.once('close', () => hangUp.abort())
  const addresses = await allowedAddresses(rules, host, port)
  const upstream = connect({
    // A placeholder: `lookup` below supplies the addresses that were checked.
    host: 'allowed.invalid',
    port,
    lookup: (_name, _options, done) => done(null, addresses),
    autoSelectFamily: true,
    signal: hangUp.signal,
  })
  upstream.on('error', () => upstream.destroy())
  await once(upstream, 'connect')
  return upstream
}

function refusalOf(error: unknown): { status: number; reason: string } {
  return error instanceof ForbiddenHost
    ? { status: 403, reason: error.message }
    : { status: 502, reason: 'the host could not be reached' }
}
