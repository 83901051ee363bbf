import { WORKSPACE_MISSING } from '../../../machines/failures.ts'
import { invalid } from '../../../machines/refusal.ts'
import type { Caller, RepositoryChoice } from '../../../machines/vocabulary.ts'
import { repositoriesOf, type RepositoryAccess } from '../../common/repositories.ts'
import { WorkspaceError } from '../errors.ts'
import { exists } from '../missing.ts'
import type { Quota } from '../quota.ts'
import { someEntries } from '../sample.ts'
import { baseOf, checkOut } from './checkout.ts'
import { Mirrors, repositoryError, type RepositorySettings } from './mirrors.ts'

export interface RepositoryOptions extends RepositoryAccess<RepositorySettings> {
  readonly dataDirectory: string
}

export interface CheckoutRequest {
  readonly directory: string
  readonly choice: RepositoryChoice
  readonly caller: Caller
  readonly quota: Quota | undefined
  /** The agent has worked in the directory, and may have emptied it on purpose. */
  readonly isInUse: boolean
  readonly signal: AbortSignal
}

/** The operator's repositories: who may have which, and each conversation's checkout. */
export class Repositories {
  readonly #options: RepositoryOptions
  readonly #mirrors: Mirrors

  constructor(options: RepositoryOptions) {
    this.#options = options
    this.#mirrors = new Mirrors(options.dataDirectory)
  }

  /** A repository that the caller may not use is refused like one that does not exist. */
  assertOffered(caller: Caller, { name }: RepositoryChoice): void {
    const names = repositoriesOf(this.#options, caller).map((repository) => repository.name)
    if (names.includes(name)) return
    const offer = names.length > 0 ? `This caller may use: ${names.join(', ')}` : 'This caller may use none'
    throw invalid(`unknown repository ${JSON.stringify(name)}. ${offer}`)
  }

  /** Makes the checkout unless it is there. It never replaces a file that an agent could have seen. */
  async provide({ directory, choice, caller, quota, isInUse, signal }: CheckoutRequest): Promise<void> {
    if (isInUse || (await someEntries(directory)).length > 0) {
      if (await exists(baseOf(directory))) return
      throw new WorkspaceError(WORKSPACE_MISSING)
    }
    const repository = repositoriesOf(this.#options, caller).find(({ name }) => name === choice.name)
    if (!repository) throw repositoryError(`repository "${choice.name}" is no longer offered to this caller.`)
    await quota?.reserve(1)
    const mirror = this.#mirrors.of(repository)
    await checkOut(directory, (target) => mirror.clone(repository, choice.ref, target, signal), signal)
    quota?.noteChange()
  }
}
