/** The agent card. It is built as ProtoJSON, because that is the form which is served and signed. */
import { hash } from 'node:crypto'
import { createRequire } from 'node:module'
import { AgentCard } from '@a2a-js/sdk'
import type { Identity } from './auth.ts'
import { VERSIONS } from './call.ts'
import type { DoorSettings } from './settings.ts'

const { version } = createRequire(import.meta.url)('dsh-a2a-node/package.json') as { version: string }

export interface Cards {
  readonly typed: AgentCard
  readonly body: string
  readonly etag: string
  extended(caller: Identity): AgentCard
}

export function buildCards({ card, auth }: DoorSettings, url: string): Cards {
  const general = { id: 'general', name: 'General', description: card.description, tags: ['general'] }
  const json = {
    name: card.name,
    description: card.description,
    version,
    supportedInterfaces: VERSIONS.map((protocolVersion) => ({
      url,
      protocolBinding: 'JSONRPC',
      protocolVersion,
    })),
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: auth.mode === 'bearer' },
    ...(auth.mode === 'bearer' && {
      securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: 'Bearer' } } },
      securityRequirements: [{ schemes: { bearer: {} } }],
    }),
    defaultInputModes: ['text/plain', 'application/json', '*/*'],
    defaultOutputModes: ['text/plain', 'application/json', '*/*'],
    skills: card.skills.length > 0 ? card.skills : [general],
  }
  const typed = AgentCard.fromJSON(json)
  const body = JSON.stringify(json)
  return { typed, body, etag: `"${hash('sha256', body, 'base64url')}"`, extended: () => typed }
}
