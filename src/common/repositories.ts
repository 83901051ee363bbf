/** Which repositories a caller may check out, and how a message asks for one. */
import { invalid } from '../../machines/refusal.ts'
import type { Caller, RepositoryChoice } from '../../machines/vocabulary.ts'
import { isMapping } from './json.ts'
import { settingsOf } from './roster.ts'

const MAX_NAME_LENGTH = 255
/** Colons and braces are excluded, because with them git would search its whole history for a caller's pattern. */
const REF = /^[^\p{Cc}\p{Cs}:{]{1,255}$/u

interface Restriction {
  /** `null` for a caller that may use them all. */
  readonly repositories?: readonly string[] | null
}

export interface RepositoryAccess<Repository extends { readonly name: string }> {
  readonly repositories: readonly Repository[]
  readonly auth: {
    readonly clients: readonly (Restriction & { readonly id: string })[]
    readonly jwt?: Restriction | null
  }
  readonly hub?: Restriction
}

/** The repositories that a caller may check out. The operator may have them all. */
export function repositoriesOf<Repository extends { readonly name: string }>(
  { repositories, auth, hub }: RepositoryAccess<Repository>,
  { door, id }: Pick<Caller, 'door' | 'id'>,
): Repository[] {
  const restrictions = { a2a: settingsOf<Restriction>(auth, id), hub, operator: undefined }
  const allowed = restrictions[door]?.repositories
  return repositories.filter(({ name }) => allowed?.includes(name) ?? true)
}

/** Validates `metadata.repository`, which cannot be combined with `metadata.workspace`. Throws a `Refusal`. */
export function choiceOf(choice: unknown, workspace: unknown): RepositoryChoice | undefined {
  if (choice === undefined || choice === null) return undefined
  if (workspace !== undefined) {
    throw invalid(
      'give metadata.workspace or metadata.repository, not both: a checkout has its own directory',
    )
  }
  const { name, ref: given, ...others } = isMapping(choice) ? choice : { name: null, ref: null }
  if (typeof name !== 'string' || name.length > MAX_NAME_LENGTH || Object.keys(others).length > 0) {
    throw invalid(
      "metadata.repository must be {name, ref}, with the name of one of the node's repositories. It takes no URL",
    )
  }
  const ref = given ?? 'HEAD'
  if (typeof ref === 'string' && REF.test(ref)) return { name, ref }
  throw invalid('metadata.repository.ref must name a branch, tag or commit in at most 255 characters')
}
