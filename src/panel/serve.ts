/** The panel's host half: carries the page's calls to the operator, on dsh's own connection. */
import type { Context } from '@deepseek-ai/cordis'
import type { ConnectionRpcHandler } from '@deepseek-ai/dsh-client-connection'
import { describeError } from '../common/errors.ts'
import { firstCommand } from '../operator/first-command.ts'
import type { Secrets } from '../common/secrets.ts'
import type { Inspector } from '../operator/inspection/inspection.ts'
import type { Operations } from '../operator/operations.ts'
import { sessionRequest } from '../operator/requests.ts'
import { createDownloads, DOWNLOADS_PATH } from './downloads.ts'
import { redact } from './redact.ts'
import { CHANNEL, METHODS, type PanelApi } from './wire.ts'

export interface PanelOptions {
  readonly operator: Operations['operator']
  readonly inspector: Inspector
  readonly secrets: Secrets
  readonly tokenFile: () => string | undefined
  readonly showSession: (sessionId: string) => Promise<void>
}

/** Does nothing in a profile without a UI. The channel closes with `ctx`. */
export function servePanel(ctx: Context, options: PanelOptions): void {
  const { operator, inspector, secrets, tokenFile } = options
  const downloads = createDownloads(inspector, secrets)
  const api: PanelApi = {
    ...operator,
    ...inspector,
    downloadLink: (address) => downloads.link(address),
    async showSession(request) {
      await options.showSession(sessionRequest(request).sessionId)
      return null
    },
    async firstCommand() {
      const { url } = (await operator.status()).a2a
      return url ? firstCommand(url, tokenFile()) : null
    },
  }

  const handle: ConnectionRpcHandler = async (name, request) => {
    try {
      const method = METHODS.find((offered) => offered === name)
      if (!method) throw new Error(`the panel has no method ${name}`)
      // The operator checks each request itself.
      return { ok: true, value: redact(secrets, await api[method](request as never)) }
    } catch (error) {
      const message = secrets.mask(describeError(error))
      return { ok: false, error: { code: 'internal', message, details: {} } }
    }
  }

  ctx.inject(['connection', 'webServer'], (web) => {
    web.connection.rpc.handle(CHANNEL, handle, { authority: 'trusted-host' })
    web.effect(() =>
      web.webServer.register({
        kind: 'prefix',
        path: DOWNLOADS_PATH,
        handler: (request, response) => downloads.serve(request, response),
      }),
    )
  })
}
