import type { Access } from '../../../machines/vocabulary.ts'
import type { Overrides } from '../../common/agents.ts'

/** The part of the node's settings that the A2A door reads. */
export interface DoorSettings {
  readonly server: ServerSettings
  readonly auth: AuthSettings
  readonly card: CardSettings
  readonly agents: readonly { readonly id: string; readonly card: Overrides<CardSettings> }[]
  readonly push: { readonly allowHosts: readonly string[] }
  readonly repositories: readonly { readonly name: string }[]
  readonly limits: LimitSettings
}

export interface ServerSettings {
  readonly enabled: boolean
  readonly host: string
  readonly port: number
  readonly publicUrl: string | null
  readonly corsOrigins: readonly string[]
  readonly grpcPort: number | null
  readonly tls: { readonly certFile: string; readonly keyFile: string } | null
  readonly heartbeatIntervalMs: number
}

export interface AuthSettings {
  readonly mode: 'bearer' | 'none'
  readonly clients: readonly {
    readonly id: string
    readonly tokens: readonly string[]
    readonly repositories?: readonly string[] | null
    readonly agents: readonly string[] | null
    readonly access: Access
  }[]
  readonly jwt: JwtSettings | null
  readonly metricsTokens: readonly string[]
}

export interface JwtSettings {
  readonly issuer: string
  readonly audience: string
  readonly jwksUrl: string | null
  readonly repositories?: readonly string[] | null
  readonly agents: readonly string[] | null
  readonly grants: readonly {
    readonly claim: string
    readonly value: string
    readonly access: Access
    readonly agents: readonly string[]
  }[]
}

export interface CardSettings {
  readonly name: string
  readonly description: string
  readonly skills: readonly {
    readonly id: string
    readonly name: string
    readonly description: string
    readonly tags: readonly string[]
    readonly examples: readonly string[]
  }[]
  /** An empty list allows any media type. */
  readonly inputModes: readonly string[]
  readonly legacyFields: boolean
  readonly signingKeyFile: string | null
}

export interface LimitSettings {
  readonly maxRequestBytes: number
  readonly maxRequestsPerSecondPerCaller: number
  readonly maxStreamsPerCaller: number
  readonly maxWebhooksPerTask: number
  readonly maxWebhooksPerCaller: number
  readonly maxMessageBytesPerDayPerCaller: number
}
