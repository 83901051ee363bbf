/** The callers that the settings name, with their tokens. */
import { hash } from 'node:crypto'
import { client, type TokenSource } from './auth-schema.ts'
import { ConfigError } from './errors.ts'
import type { Environment } from './overrides.ts'
import { tokenOf, tokenRules } from './rules.ts'
import type { Row } from './schema.ts'
import { readText } from './text.ts'

/** A token, with the setting or the file and line that an error should name. */
type Placed = readonly [place: string, token: string]

/** Each of `auth.tokens` becomes a client with the defaults. Throws a `ConfigError`. */
export function authOf({ tokens: bare, clients, metrics, ...auth }: Row['auth'], env: Environment) {
  const problems: string[] = []
  const owners = new Map<string, string>()

  function claim(owner: string, found: readonly Placed[]): string[] {
    for (const [place, token] of found) {
      problems.push(...tokenRules(place, token))
      if ((owners.get(token) ?? owner) !== owner)
        problems.push(`${place}: takes a token that no other caller has`)
      owners.set(token, owner)
    }
    return found.map(([, token]) => token)
  }

  const unnamed = bare.map((token, index) => ({
    ...client.parse({ id: unnamedId(token) }),
    tokens: claim('auth.tokens', [[`auth.tokens[${index}]`, token]]),
  }))
  const tokensOf = (key: string, source: TokenSource) => claim(key, readTokens(key, source, env))
  const named = clients.map((each, index) => ({ ...each, tokens: tokensOf(`auth.clients[${index}]`, each) }))
  const metricsTokens = metrics ? tokensOf('auth.metrics', metrics) : []
  if (problems.length > 0) throw new ConfigError(problems)
  return { ...auth, clients: [...named, ...unnamed], metricsTokens }
}

/** `tokenSourceRules` has already checked that there is exactly one source. A token file may be empty. */
function readTokens(key: string, source: TokenSource, env: Environment): Placed[] {
  const { tokenFile } = source
  if (tokenFile === null) return [[key, tokenOf(source, env)!]]
  return readText(tokenFile, `${key}.tokenFile`)
    .split('\n')
    .map((line, index): Placed => [`${tokenFile}:${index + 1}`, line.trim()])
    .filter(([, line]) => line !== '' && !line.startsWith('#'))
}

/** The id is a hash of the token, so that reordering the list never gives one caller another's conversations. */
function unnamedId(token: string): string {
  return `token-${hash('sha256', token).slice(0, 32)}`
}
