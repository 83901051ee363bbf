/** Builds and signs each agent card once for the current settings, which also keeps its ETag stable. */
import { hash } from 'node:crypto'
import { AgentCard } from '@a2a-js/sdk'
import type { Caller } from '../../../../machines/vocabulary.ts'
import { authorityOf, withoutBrackets } from '../../../common/address.ts'
import { agentPath, type AgentId } from '../../../common/agents.ts'
import { repositoriesOf } from '../../../common/repositories.ts'
import { cardOf } from '../agents.ts'
import { Fault } from '../fault.ts'
import { askedUrl, ownUrl } from '../links.ts'
import type { CardSettings, DoorSettings } from '../settings.ts'
import { extendedCard, publicCard, withLegacyFields, type Addresses } from './content.ts'
import type { Signer } from './signer.ts'
import type { Offer } from './workspace-extensions.ts'

export interface Ports {
  readonly http: number
  readonly grpc: number | undefined
}

export interface ServedCard {
  readonly body: string
  readonly etag: string
  readonly typed: AgentCard
}

/**
 * `current` is the public card for v1.0, and `compatible` adds v0.3's fields. An `Offer` selects an extended
 * card.
 */
type Edition = 'current' | 'compatible' | Offer

/** The agent that a card describes. */
interface Subject {
  readonly agent: AgentId
  readonly card: CardSettings
}

export class Cards {
  lastModified = new Date().toUTCString()
  readonly #settings: DoorSettings
  readonly #signer: Signer | undefined
  readonly #ports: Promise<Ports>
  readonly #built = new Map<string, Promise<ServedCard>>()

  /** `ports` resolves once the door listens. */
  constructor(settings: DoorSettings, signer: Signer | undefined, ports: Promise<Ports>) {
    this.#settings = settings
    this.#signer = signer
    this.#ports = ports
  }

  rebuild(): void {
    this.#built.clear()
    this.lastModified = new Date().toUTCString()
  }

  get publicKeys() {
    return this.#signer ? [this.#signer.publicKey] : []
  }

  /**
   * If the door listens on a wildcard address, the card gives the request's `Host` as its address. A signed
   * card never does, because anyone could then make the node sign an address of their choosing.
   */
  get(edition: Edition, host?: string, agent?: AgentId): Promise<ServedCard> {
    const { server } = this.#settings
    const about = { agent, card: cardOf(this.#settings, agent) }
    const asked = !this.#signer && askedUrl(server, host)
    if (asked) return this.#build(edition, asked, about)
    const key = JSON.stringify([agent, edition])
    const card = this.#built.get(key) ?? this.#build(edition, server.publicUrl, about)
    this.#built.set(key, card)
    return card
  }

  /** The addresses that the default agent's card gives, where the request does not decide them. */
  advertised(ports: Ports): Pick<Addresses, 'url' | 'grpcAddress'> {
    const { url, grpcAddress } = this.#addresses(null, '', ports)
    return { url, grpcAddress }
  }

  async extended(caller: Caller, host: string | undefined): Promise<AgentCard> {
    if (!caller.authenticated) {
      throw new Fault('UNSUPPORTED_OPERATION', 'a node without authentication has no extended card')
    }
    const repositories = repositoriesOf(this.#settings, caller).map(({ name }) => name)
    return (await this.get({ access: caller.access, repositories }, host, caller.agent)).typed
  }

  async #build(edition: Edition, url: string | null, about: Subject): Promise<ServedCard> {
    const addresses = this.#addresses(url, agentPath(about.agent), await this.#ports)
    const base = publicCard({ ...this.#settings, card: about.card }, addresses)
    const card = edition === 'current' || edition === 'compatible' ? base : extendedCard(base, edition)
    // A v1.0 verifier drops the fields that it does not know, so the card without them is signed too.
    const forms =
      edition === 'compatible' ? [withLegacyFields(card, this.#settings, addresses), card] : [card]
    const signer = this.#signer
    const signatures = signer && (await Promise.all(forms.map((form) => signer.sign(form, addresses.url))))
    const served = { ...forms[0], signatures }
    const body = JSON.stringify(served)
    return { body, etag: `"${hash('sha256', body, 'base64url')}"`, typed: AgentCard.fromJSON(served) }
  }

  #addresses(given: string | null, path: string, { http, grpc }: Ports): Addresses {
    const url = given ?? ownUrl(this.#settings.server, http)
    const grpcAddress = grpc ? authorityOf(withoutBrackets(new URL(url).hostname), grpc) : null
    return { url: path ? url.replace(/\/*$/, path) : url, grpcAddress, grpcTenant: path }
  }
}
