/** The callers that the settings name, with their tokens. */
import { hash } from 'node:crypto'
import type { Environment } from './overrides.ts'
import { tokenOf } from './rules.ts'
import { client, type Row } from './schema.ts'

/** Each of `auth.tokens` becomes a client with the defaults. */
export function authOf({ tokens, clients, ...auth }: Row['auth'], env: Environment) {
  const unnamed = tokens.map((token) => client.parse({ id: unnamedId(token), token }))
  return {
    ...auth,
    // The rules have made sure that each client has a token.
    clients: [...clients, ...unnamed].map((each) => ({ ...each, token: tokenOf(each, env)! })),
  }
}

/** From the token itself, so that reordering the list never hands one caller another's conversations. */
function unnamedId(token: string): string {
  return `token-${hash('sha256', token).slice(0, 32)}`
}
