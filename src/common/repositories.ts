import type { Caller } from '../../machines/vocabulary.ts'
import { settingsOf } from './roster.ts'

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
}

/** The repositories that a caller may check out. Only a named client or a JWT's subject can be restricted. */
export function repositoriesOf<Repository extends { readonly name: string }>(
  { repositories, auth }: RepositoryAccess<Repository>,
  { door, id }: Pick<Caller, 'door' | 'id'>,
): Repository[] {
  const allowed = door === 'a2a' ? settingsOf<Restriction>(auth, id)?.repositories : undefined
  return repositories.filter(({ name }) => allowed?.includes(name) ?? true)
}
