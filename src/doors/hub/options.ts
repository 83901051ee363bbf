import type { Clock } from '../../common/clock.ts'
import type { Log } from '../../common/log.ts'
import type { Node } from '../../runtime/node.ts'
import type { Secrets } from '../../common/secrets.ts'
import type { RoutingRules } from './routing.ts'

export interface HubSettings extends RoutingRules {
  readonly nodeId: string
  readonly dshVersion: string
  readonly maxMessageBytes: number
  readonly heartbeatIntervalMs: number
  readonly eventBatchMs: number
  readonly eventBufferSize: number
  /** It is the launcher's stand-in, which must not be given a real hub's results. */
  readonly isLocal?: boolean
  /** Other nodes share its journal. */
  readonly isReplica?: boolean
}

/** What the door is built from. */
export interface HubOptions {
  readonly node: Node
  readonly settings: HubSettings
  readonly clock: Clock
  readonly log: Log
  readonly secrets: Secrets
}
