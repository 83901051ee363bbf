/**
 * Moves waiting work from a full replica to one with free slots. The full one announces that it has a backlog. Each
 * replica that has room, then or later, asks it for that much, and claims what it has released. The work is on disk
 * throughout, so after any lost message it is simply adopted at the next poll.
 */
import type { Claims } from './claims.ts'
import { coalesce } from './coalesce.ts'
import type { Membership } from './membership.ts'
import { announce } from './notices.ts'
import type { Ownership, Workload } from './ownership.ts'
import type { Router } from './router.ts'

interface Parts extends Pick<Ownership, 'adopt'> {
  readonly membership: Membership
  readonly claims: Claims
  readonly router: Router
}

const ignore = () => {}

export class WorkStealing<Subject extends string> {
  readonly #parts: Parts
  readonly #workload: Workload<Subject>
  readonly #askFor: (replica: string, count: number) => Promise<Subject[] | undefined>
  /** The replicas that have announced a backlog, and have not since given less than they were asked for. */
  readonly #backlogged = new Set<string>()
  readonly #announceSoon = coalesce(
    async () => announce(this.#parts.membership.incarnation, { hasBacklog: true }),
    ignore,
  )
  readonly #stealSoon = coalesce(() => this.#steal(), ignore)

  constructor(parts: Parts, workload: Workload<Subject>) {
    this.#parts = parts
    this.#workload = workload
    this.#askFor = parts.router.direct('steal', (count: number) => this.#release(count))
    workload.onSpareSlot(() => this.#backlogged.size > 0 && this.#stealSoon())
  }

  announceBacklog(): void {
    if (this.#workload.hasBacklog()) this.#announceSoon()
  }

  hearOfBacklog(replica: string): void {
    this.#backlogged.add(replica)
    this.#stealSoon()
  }

  /** One replica is asked at a time, so that the same free slots are not offered twice. */
  async #steal(): Promise<void> {
    for (const replica of Array.from(this.#backlogged)) {
      const count = this.#workload.spareSlots()
      if (count <= 0 || this.#parts.membership.claims !== 'claiming') return
      this.#backlogged.delete(replica)
      const subjects = (await this.#askFor(replica, count).catch(ignore)) ?? []
      if (subjects.length === count) this.#backlogged.add(replica)
      await this.#parts.adopt(subjects, (subject) => this.#workload.start(subject))
    }
  }

  async #release(count: number): Promise<Subject[]> {
    const { membership, claims } = this.#parts
    const { incarnation } = membership
    const subjects = this.#workload.hasBacklog() ? await this.#workload.release(count) : []
    // Leases are normally released in the background, but these must be free before the other replica claims them.
    if (subjects.length > 0)
      await claims.releaseUnused(await incarnation.cluster.leasesOn(subjects), incarnation)
    return subjects
  }
}
