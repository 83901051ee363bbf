/** Makes one attempt at posting a notification. It follows no redirects, and reads only the response's status. */
import { once } from 'node:events'
import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import { finished } from 'node:stream/promises'
import { withoutBrackets } from '../../../common/address.ts'
import { tunnelTo } from '../../../common/proxy.ts'
import { Fault } from '../fault.ts'
import type { Guard } from './guard.ts'
import { PostLimit } from './post-limit.ts'
import type { WebhookTarget } from './target.ts'

const TIMEOUT_MS = 15_000
/** Idle sockets count too, so this limit holds however many hosts the webhooks name. */
const MAX_SOCKETS = 1024

export interface Notification {
  readonly body: string
  readonly contentType: string
}

interface PostResult {
  readonly isDelivered: boolean
  readonly status?: number
  /** Safe to log. */
  readonly problem: string
}

export class Poster {
  readonly #guard: Guard
  readonly #limit = new PostLimit()
  readonly #plain: http.Agent
  readonly #secure: https.Agent

  constructor(guard: Guard) {
    const options = {
      keepAlive: true,
      timeout: 4000,
      maxTotalSockets: MAX_SOCKETS,
      lookup: guard.lookup,
      autoSelectFamily: true,
    }
    this.#guard = guard
    this.#plain = new http.Agent(options)
    this.#secure = new https.Agent(options)
  }

  /** Never rejects. */
  async post(target: WebhookTarget, notification: Notification, signal: AbortSignal): Promise<PostResult> {
    try {
      const status = await this.#limit.inTurn(target.callerId, signal, () =>
        this.#send(target, notification, signal),
      )
      return { isDelivered: status >= 200 && status < 300, status, problem: `HTTP ${status}` }
    } catch (error) {
      return { isDelivered: false, problem: problemOf(error) }
    }
  }

  close(): void {
    this.#plain.destroy()
    this.#secure.destroy()
  }

  async #send(
    target: WebhookTarget,
    { body, contentType }: Notification,
    abort: AbortSignal,
  ): Promise<number> {
    // The allow-list may have shrunk since the webhook was registered.
    const url = this.#guard.check(target.url)
    const headers = {
      host: url.host,
      'content-type': contentType,
      ...(target.credentials && { authorization: `${target.scheme} ${target.credentials}` }),
      ...(target.token && { 'x-a2a-notification-token': target.token }),
    }
    const timeout = new AbortController()
    const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS)
    const signal = AbortSignal.any([abort, timeout.signal])
    // An error before the response rejects the wait below. One after it no longer matters.
    const ignore = () => {}
    try {
      const { request } = url.protocol === 'https:' ? https : http
      const outgoing = request(url, {
        method: 'POST',
        headers,
        signal,
        ...(await this.#routeTo(url, signal)),
      })
      // A proxy's refusal would otherwise be read as the receiver's answer.
      outgoing.on('error', ignore).on('proxyConnect', ({ statusCode }: IncomingMessage) => {
        if (statusCode !== 200)
          outgoing.emit('error', new ProxyRefusal(`the proxy answered HTTP ${statusCode}`))
      })
      const [response] = (await once(outgoing.end(body), 'response')) as [IncomingMessage]
      await finished(response.resume()).catch(ignore)
      return response.statusCode ?? 0
    } finally {
      clearTimeout(timer)
    }
  }

  async #routeTo(url: URL, signal: AbortSignal): Promise<https.RequestOptions> {
    const agent = tunnelTo(url, signal)
    if (!agent) return { agent: url.protocol === 'https:' ? this.#secure : this.#plain }
    const hostname = await this.#guard.destinationOf(url)
    // The receiver's certificate is for its name, whichever address the proxy is given.
    return {
      agent,
      hostname,
      ...(hostname !== withoutBrackets(url.hostname) && { servername: url.hostname }),
    }
  }
}

class ProxyRefusal extends Error {}

function problemOf(error: unknown): string {
  if (error instanceof Fault || error instanceof ProxyRefusal) return error.message
  const { name, code } = error as NodeJS.ErrnoException
  return name === 'AbortError' || !code ? 'no answer' : code
}
