/** The `auth` section of the settings. */
import { z } from 'zod'
import { ACCESS_LEVELS } from '../../machines/vocabulary.ts'
import {
  absolutePath,
  count,
  httpUrl,
  list,
  live,
  mapping,
  oneOf,
  optional,
  secretVariable,
  section,
  text,
  token,
} from './values.ts'

export const access = oneOf(...ACCESS_LEVELS)
export const repositoryNames = optional(z.array(text, 'takes a list of names'))

const tokenSource = {
  token: live(optional(token).describe('Its token.')),
  tokenEnv: live(optional(secretVariable).describe('The variable that holds its token, instead of `token`.')),
  tokenFile: live(
    optional(absolutePath).describe(
      'A file of its tokens, one a line, instead of `token`. It is reread when it changes.',
    ),
  ),
}

/** The settings that a named client and `auth.jwt` both have. `settingsOf` finds the ones for a given caller. */
const callerLimits = {
  maxTokensPerDay: live(
    optional(count).describe(
      'The model tokens that one such caller may use in a day, which begins at 00:00 UTC.',
    ),
  ),
  maxConcurrentTasks: live(
    optional(count).describe(
      'How many tasks one such caller may run at once. Unset, it may use every slot that nobody else wants.',
    ),
  ),
  agents: live(
    optional(z.array(text, 'takes a list of ids')).describe(
      'The ids of the `agents` that such a caller may call; `default` is the one at the root. Unset, it may call them all.',
    ),
  ),
  repositories: live(
    repositoryNames.describe(
      'The names of the `repositories` that such a caller may check out. Unset, it may use them all.',
    ),
  ),
}

export const client = mapping({
  id: live(text.describe("The caller's name. It keeps its conversations when its token changes.")),
  ...tokenSource,
  access: live(
    access
      .default('workspace')
      .describe(
        "`workspace`: file tools in a directory of its own. `sandbox`: those and a confined shell. `full`: all of the preset's tools.",
      ),
  ),
  ...callerLimits,
})

const jwt = mapping({
  issuer: live(text.describe('The `iss` of its tokens, exactly.')),
  audience: live(text.describe('What their `aud` must include.')),
  jwksUrl: live(
    optional(httpUrl).describe("Its keys. Unset, they are found by the issuer's OIDC discovery."),
  ),
  grants: live(
    list(
      mapping({
        claim: text.describe('A claim, such as `groups`, `scope` or `realm_access.roles`.'),
        value: text.describe('What it must be or, if it is a list, include.'),
        access: access.default('workspace').describe('The access that this gives.'),
        agents: list(text).describe('The agents that this adds to `auth.jwt.agents`.'),
      }),
    ).describe('Gives more access, or more agents, by claim. The highest access that matches counts.'),
  ),
  ...callerLimits,
})

export const auth = section({
  mode: oneOf('bearer', 'none')
    .default('bearer')
    .describe('`none` is allowed only on loopback, with no `server.publicUrl`.'),
  tokens: live(list(token).describe('Tokens of unnamed callers, who get `workspace` access.')),
  clients: list(client).describe(
    'Named callers. Without these, `tokens` and `jwt`, a `full` token is generated at `<data>/token`.',
  ),
  jwt: optional(jwt).describe("Takes an identity provider's tokens."),
  metrics: optional(mapping(tokenSource)).describe('A scraper, which may read `/metrics` and nothing else.'),
})

export type TokenSource = z.output<z.ZodObject<typeof tokenSource>>
