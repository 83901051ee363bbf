/** One attempt at one notification. It follows no redirect, and reads nothing of the answer but its status. */
import { once } from 'node:events'
import http, { type IncomingMessage } from 'node:http'
import https from 'node:https'
import { finished } from 'node:stream/promises'
import { Fault } from '../fault.ts'
import type { Guard } from './guard.ts'
import { PostLimit } from './post-limit.ts'
import type { Target } from './target.ts'

const TIMEOUT_MS = 15_000
/** Idle ones count too, so this holds however many hosts the webhooks name. */
const MAX_SOCKETS = 1024

export interface Notification {
  readonly body: string
  readonly contentType: string
}

interface Outcome {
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
  async post(target: Target, notification: Notification, signal: AbortSignal): Promise<Outcome> {
    try {
      const status = await this.#limit.inTurn(target.callerId, signal, () =>
        this.#send(target, notification, signal),
      )
      return { isDelivered: status >= 200 && status < 300, status, problem: `HTTP ${status}` }
    } catch (error) {
      const problem = error instanceof Fault ? error.message : (error as NodeJS.ErrnoException).code
      return { isDelivered: false, problem: problem ?? 'no answer' }
    }
  }

  close(): void {
    this.#plain.destroy()
    this.#secure.destroy()
  }

  async #send(target: Target, { body, contentType }: Notification, signal: AbortSignal): Promise<number> {
    // The allow-list may have shrunk since the webhook was registered.
    const url = this.#guard.check(target.url)
    const [{ request }, agent] = url.protocol === 'https:' ? [https, this.#secure] : [http, this.#plain]
    const headers = {
      'content-type': contentType,
      ...(target.credentials && { authorization: `${target.scheme} ${target.credentials}` }),
      ...(target.token && { 'x-a2a-notification-token': target.token }),
    }
    const outgoing = request(url, { method: 'POST', agent, headers, signal })
    const timer = setTimeout(() => outgoing.destroy(new Error('no answer')), TIMEOUT_MS)
    // An error either rejects the wait below, or comes once the status has settled the matter.
    const ignore = () => {}
    try {
      const [response] = (await once(outgoing.on('error', ignore).end(body), 'response')) as [IncomingMessage]
      await finished(response.resume()).catch(ignore)
      return response.statusCode ?? 0
    } finally {
      clearTimeout(timer)
    }
  }
}
