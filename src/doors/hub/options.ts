import type { Clock } from '../../common/clock.ts'
import type { Log } from '../../common/log.ts'
import type { Node } from '../../runtime/node.ts'
import type { ProgressSettings } from '../../runtime/ports/channel.ts'
import type { Secrets } from '../../common/secrets.ts'
import type { RoutingRules } from './routing.ts'

export interface HubSettings extends RoutingRules, ProgressSettings {
  readonly nodeId: string
  readonly dshVersion: string
  readonly maxMessageBytes: number
  readonly heartbeatIntervalMs: number
  /** The hub is the launcher's demo hub, which must never be sent the results of a real hub's tasks. */
  readonly isLocal?: boolean
}

/** What the door is built from. */
export interface HubOptions {
  readonly node: Node
  readonly settings: HubSettings
  readonly clock: Clock
  readonly log: Log
  readonly secrets: Secrets
}
