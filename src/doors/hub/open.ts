/** Opens the hub door on a real link, if the settings call for one and are safe. */
import { isInClear } from '../../common/address.ts'
import { HubDoor } from './door.ts'
import type { HubOptions, HubSettings } from './options.ts'
import { signalRLink } from './signalr-link.ts'

export interface HubConfig extends Omit<HubSettings, 'nodeId'> {
  readonly hubUrl: string
  readonly nodeId: string | null
  readonly nodeToken: string | null
  readonly allowInsecure: boolean
}

export interface OpenedHub {
  /** Absent unless the settings are complete and safe. */
  readonly door?: HubDoor
  /** Safe to show: it lacks any credentials that `hubUrl` holds. */
  readonly address?: { readonly url: string; readonly nodeId?: string }
}

export function openHub(config: HubConfig, options: Omit<HubOptions, 'settings'>): OpenedHub {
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
  const link = signalRLink(origin + pathname + search, nodeToken)
  return { address, door: new HubDoor({ ...options, settings: { ...config, nodeId } }, link) }
}
