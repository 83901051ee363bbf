/** Opens the hub door on a real link, if the settings call for one and are safe. */
import { isInClear } from '../../common/address.ts'
import type { Door } from '../../runtime/ports/door.ts'
import { HubDoor } from './door.ts'
import type { HubOptions, HubSettings } from './options.ts'
import { signalRLink } from './signalr-link.ts'

export interface HubConfig extends Omit<HubSettings, 'nodeId'> {
  readonly hubUrl: string
  readonly nodeId: string | null
  readonly nodeToken: string | null
  readonly allowInsecure: boolean
}

interface Attached {
  /** Absent unless the settings are complete and safe. */
  readonly relay?: HubDoor
  /** The hub's address without any credentials from `hubUrl`, so it is safe to show. */
  readonly address?: { readonly url: string; readonly nodeId?: string }
}

/**
 * The door's `open` and `close` do no work, because the supervisor opens and closes the link as the node's
 * state allows.
 */
export function openHubDoor(config: HubConfig, options: Omit<HubOptions, 'settings'>) {
  const { relay, address } = attach(config, options)
  const door = {
    title: 'hub door',
    open: async () => relay && `${address?.url} as node ${address?.nodeId}`,
    status: () => ({ ...address, ...options.node.hub.status() }),
    close() {},
  } satisfies Door
  return { ...door, relay }
}

function attach(config: HubConfig, options: Omit<HubOptions, 'settings'>): Attached {
  const { nodeId, nodeToken, hubUrl, allowInsecure } = config
  if (nodeId === null && nodeToken === null) return {}
  const url = new URL(hubUrl)
  const { origin, pathname, search } = url
  const address = { url: origin + pathname, nodeId: nodeId ?? undefined }
  const misconfigured = (problem: string) => {
    options.node.hub.misconfigured(problem)
    return { address }
  }

  if (nodeId === null) return misconfigured('hub.nodeId (SUNSET_NODE_ID) is missing')
  if (nodeToken === null) return misconfigured('hub.nodeToken (SUNSET_NODE_TOKEN) is missing')
  if (isInClear(url) && !allowInsecure) {
    return misconfigured(
      'hub.hubUrl is plain http:// and not on loopback, so the node key would travel in clear. ' +
        'Use https://, or set hub.allowInsecure (SUNSET_ALLOW_INSECURE=true)',
    )
  }
  const link = signalRLink(origin + pathname + search, nodeToken, config.isLocal)
  return {
    address,
    relay: new HubDoor({ ...options, settings: config as HubConfig & { nodeId: string } }, link),
  }
}
