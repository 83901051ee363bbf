import type { Caller } from '../../machines/vocabulary.ts'

export interface RepositoryAccess<Repository extends { readonly name: string }> {
  readonly repositories: readonly Repository[]
  readonly auth: {
    /** `repositories` is `null` for a client that may use them all. */
    readonly clients: readonly { readonly id: string; readonly repositories?: readonly string[] | null }[]
  }
}

/** The repositories that a caller may check out. Only a named client can be restricted. */
export function repositoriesOf<Repository extends { readonly name: string }>(
  { repositories, auth }: RepositoryAccess<Repository>,
  { door, id }: Pick<Caller, 'door' | 'id'>,
): Repository[] {
  const allowed = door === 'a2a' ? auth.clients.find((client) => client.id === id)?.repositories : undefined
  return repositories.filter(({ name }) => allowed?.includes(name) ?? true)
}
