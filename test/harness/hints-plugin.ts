/** Lets a test call `locate` and `open` inside real dsh, with roots of its choice. */
import { randomUUID } from 'node:crypto'
import { json } from 'node:stream/consumers'
import { importInstalled } from './installed.ts'

const { createAgentHost } = await importInstalled('harness/host')
const { loadConfig } = await importInstalled('config/config')
const { inject: needed } = await importInstalled('harness/services')

export const inject = [...needed, 'webServer']

const caller = { door: 'hub', tenant: '', authenticated: true, id: 'coordinator', access: 'full' } as const

export function apply(ctx: any) {
  async function locate({ hint, workspaceRoots, open }: any) {
    const host = createAgentHost(ctx, {
      ...loadConfig({}),
      workspaceRoots,
      log: console,
      workspaceFiles: undefined as never,
    })
    const binding = { ...(await host.locate(hint)), sessionId: randomUUID(), workspaceHint: hint }
    if (open) await host.open({ binding, caller, title: 'hinted', historyLength: null, onLost() {} })
    return binding
  }
  const handler = async (request: any, response: any) => {
    const result = await locate(await json(request)).catch(({ reason, message }) => ({ reason, message }))
    response.end(JSON.stringify(result))
  }
  ctx.effect(() => ctx.webServer.register({ kind: 'exact', path: '/locate', handler }))
}
