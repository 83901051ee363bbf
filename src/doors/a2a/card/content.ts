/**
 * What the agent card says, as ProtoJSON: the form that is served and signed. No value in it is empty,
 * because verifiers disagree on whether an empty one is signed.
 */
import type { Access } from '../../../../machines/vocabulary.ts'
import { manifest } from '../../../common/package.ts'
import { VERSIONS, type Version } from '../call.ts'
import type { DoorSettings } from '../settings.ts'
import { RESULT_EXTENSIONS } from './result-extensions.ts'
import { legacySecurityOf, securityOf } from './security.ts'
import { narrowedTo, workspaceExtensions, type Offer } from './workspace-extensions.ts'

const ACCESS: Record<Access, string> = {
  full: "Your tasks run with all of the agent's tools, and you may answer its requests for approval.",
  sandbox: 'Your tasks run with file tools and a sandboxed shell, in a directory of your own.',
  workspace: 'Your tasks run with file tools, in a directory of your own. They have no shell.',
}

/** Where clients reach an agent. */
export interface Addresses {
  readonly url: string
  readonly grpcAddress: string | null
  /** The tenant that selects a named agent at `grpcAddress`. Empty for the default agent. */
  readonly grpcTenant: string
}

export type CardContent = ReturnType<typeof publicCard>

export function publicCard({ card, auth, repositories }: DoorSettings, addresses: Addresses) {
  const { url } = addresses
  const general = { id: 'general', name: 'General', description: card.description, tags: [], examples: [] }
  const interfaces = VERSIONS.flatMap((protocolVersion) => [
    { url, protocolBinding: 'JSONRPC', protocolVersion },
    { url, protocolBinding: 'HTTP+JSON', protocolVersion },
    ...grpcInterfaces(addresses, protocolVersion),
  ])
  return {
    name: card.name,
    description: card.description,
    version: manifest.version,
    supportedInterfaces: interfaces,
    capabilities: {
      streaming: true,
      pushNotifications: true,
      extendedAgentCard: auth.mode === 'bearer',
      extensions: [...workspaceExtensions(repositories.length > 0), ...RESULT_EXTENSIONS],
    },
    ...securityOf(auth),
    defaultInputModes:
      card.inputModes.length > 0 ? card.inputModes : ['text/plain', 'application/json', '*/*'],
    defaultOutputModes: ['text/plain', 'application/json', '*/*'],
    skills: (card.skills.length > 0 ? card.skills : [general]).map(({ tags, examples, ...skill }) => ({
      ...skill,
      tags: tags.length > 0 ? tags : [skill.id],
      ...(examples.length > 0 && { examples }),
    })),
  }
}

/**
 * A named agent offers no v0.3 gRPC interface. That version has no tenant, so its calls would reach the default
 * agent.
 */
function grpcInterfaces({ grpcAddress: url, grpcTenant: tenant }: Addresses, protocolVersion: Version) {
  if (!url || (tenant && protocolVersion === '0.3')) return []
  return [{ url, protocolBinding: 'GRPC', protocolVersion, ...(tenant && { tenant }) }]
}

export function extendedCard(card: CardContent, offer: Offer): CardContent {
  const { access } = offer
  const skill = { id: `${access}-access`, name: 'Your access', description: ACCESS[access], tags: ['access'] }
  const extensions = narrowedTo(offer, card.capabilities.extensions)
  return { ...card, capabilities: { ...card.capabilities, extensions }, skills: [...card.skills, skill] }
}

/** A client that names no version may be a v0.3 one, so its card has that version's fields too. */
export function withLegacyFields(card: CardContent, { auth }: DoorSettings, { url }: Addresses) {
  const interfaces = card.supportedInterfaces.filter(({ protocolVersion }) => protocolVersion === '0.3')
  return {
    ...card,
    url,
    protocolVersion: '0.3.0',
    preferredTransport: 'JSONRPC',
    additionalInterfaces: interfaces.map((each) => ({ url: each.url, transport: each.protocolBinding })),
    ...legacySecurityOf(auth),
  }
}
