/** Builds the node's settings from the environment and the plugin's row, which is its entry in dsh's patch file. */
import { join } from 'node:path'
import { unescape } from 'node:querystring'
import { z } from 'zod'
import type { Caller } from '../../machines/vocabulary.ts'
import { isMapping } from '../common/json.ts'
import { settingsOfAgent } from '../common/agents.ts'
import { settingsOf } from '../common/roster.ts'
import { authOf } from './callers.ts'
import { allowsDemo } from './demo.ts'
import { asPath, readOverrides, variable, type Environment, type Override } from './overrides.ts'
import { ConfigError } from './errors.ts'
import { brokenRules, generatesToken, tokenOf } from './rules.ts'
import { rowSchema, type Row } from './schema.ts'

/** A user name in a URL counts as a token from this length on. */
const MIN_URL_TOKEN_LENGTH = 20

export type Config = ReturnType<typeof configOf>

/** Throws a `ConfigError`. */
export function loadConfig(input: unknown, env: Environment = process.env): Config {
  return configOf(parseSettings(input, env), env)
}

/** Environment variables override dsh-node-agent's JSON file, which overrides the row. */
export function parseSettings(input: unknown, env: Environment = process.env): Row {
  const row = parseRow(input, readOverrides(env))
  const problems = brokenRules(row, env)
  if (problems.length > 0) throw new ConfigError(problems)
  return row
}

/** Resolves what the settings only refer to, such as token files and default paths. */
export function configOf(row: Row, env: Environment = process.env) {
  const { maxConcurrency, workspace, ...hub } = row.hub
  const { contextStorePath, ...agent } = row.agent
  const dshHome = resolveDshHome(env)
  const dataDirectory = contextStorePath ?? defaultDataDirectory(dshHome)
  return {
    ...row,
    dshHome,
    dataDirectory,
    generatedTokenFile: generatesToken(row) ? join(dataDirectory, 'token') : undefined,
    hub: { ...hub, ...(allowsDemo(row, env) && localHub(hub, env)) },
    agent: {
      ...agent,
      /** `null` if no directory is configured, so that the default applies. */
      cwd: workspace ?? agent.cwd,
      maxConcurrentTasks: maxConcurrency ?? agent.maxConcurrentTasks,
    },
    auth: authOf(row.auth, env),
    peers: row.peers.map((peer) => ({
      name: peer.name,
      url: peer.url,
      nodeId: peer.nodeId,
      timeoutMs: peer.timeoutMs,
      token: tokenOf(peer, env),
    })),
  }
}

/** The database URL for the `a2a-node-sessions` plugin. It is read and overridden just like `store.url`. */
export function sessionStoreUrl(input: unknown, env: Environment = process.env): string {
  const overrides = readOverrides(env).filter(({ section }) => section === 'store')
  const { url } = parseRow({ store: input }, overrides).store
  if (url !== null) return url
  throw new ConfigError(['a2a-node-sessions: takes a database, in A2A_NODE_STORE_SECRET_URL or as its url'])
}

export function runtimeSettingsOf({ agent, agents, auth, limits, store }: Config) {
  type Principal = Pick<Caller, 'door' | 'id'>
  type CallerLimits = Record<'maxConcurrentTasks' | 'maxTokensPerDay', number | null>
  const limitsOf = ({ door, id }: Principal) =>
    door === 'a2a' ? settingsOf<CallerLimits>(auth, id) : undefined
  return {
    ...agent,
    ...limits,
    maxConcurrentTasksOf: (caller: Caller) => limitsOf(caller)?.maxConcurrentTasks,
    maxTokensPerDayOf: (caller: Principal) => limitsOf(caller)?.maxTokensPerDay,
    maxTokensPerTaskOf: (caller: Caller) =>
      (settingsOfAgent({ agent, agents }, caller.agent) ?? agent).maxTokensPerTask,
    idleTtlMs: agent.contextIdleTtlMs,
    leaseMs: store.url ? store.leaseMs : undefined,
  }
}

/** Every credential that the settings hold. */
export function credentialsOf({ auth, hub, peers, repositories, store }: Config): string[] {
  return [
    ...auth.clients.flatMap(({ tokens }) => tokens),
    ...auth.metricsTokens,
    ...peers.map(({ token }) => token),
    hub.nodeToken,
    ...repositories.flatMap(({ url }) => credentialsIn(URL.parse(url))),
    ...(store.url === null ? [] : [store.url, ...passwordsIn(new URL(store.url))]),
  ].filter((credential) => credential !== null)
}

/** Git hosts also take a token as the user name, with no password. */
function credentialsIn(url: URL | null): string[] {
  if (!url) return []
  const isToken =
    url.password === '' && url.protocol.startsWith('http') && url.username.length >= MIN_URL_TOKEN_LENGTH
  return isToken ? [url.username] : passwordsIn(url)
}

/** A URL's passwords, except plain words such as `postgres`. Masking those would corrupt ordinary text. */
function passwordsIn({ password, searchParams }: URL): string[] {
  const spellings = [password, unescape(password), ...searchParams.getAll('password')]
  return spellings.filter((spelling) => !/^[a-z]{0,12}$/.test(spelling))
}

/** Finds dsh's home by dsh's own rule, which is repeated here because the command line runs without dsh. */
export function resolveDshHome(env: Environment = process.env): string {
  return asPath(variable(env, 'DSH_HOME') ?? '~/.dsh')
}

export function defaultDataDirectory(dshHome: string): string {
  return join(dshHome, 'a2a-node')
}

/** The settings for the launcher's demo hub. A node joins it only if it has no hub id or key of its own. */
function localHub({ nodeId, nodeToken }: Pick<Row['hub'], 'nodeId' | 'nodeToken'>, env: Environment) {
  const offer = URL.parse(variable(env, 'A2A_NODE_LOCAL_HUB_SECRET_URL') ?? '')
  if (!offer || nodeId !== null || nodeToken !== null) return undefined
  return {
    hubUrl: offer.origin + offer.pathname,
    nodeId: offer.username,
    nodeToken: offer.password,
    isLocal: true,
  }
}

function parseRow(input: unknown, overrides: readonly Override[]): Row {
  const result = rowSchema.safeParse(overrides.reduce(layOver, input ?? {}))
  if (result.success) return result.data
  throw new ConfigError([...new Set(result.error.issues.flatMap((issue) => describe(issue, overrides)))])
}

/** A row or section of the wrong shape is left as it is, for the schema to refuse. */
function layOver(row: unknown, { section, key, value }: Override): unknown {
  if (!isMapping(row)) return row
  const settings = row[section] ?? {}
  return isMapping(settings) ? { ...row, [section]: { ...settings, [key]: value } } : row
}

function describe(issue: z.core.$ZodIssue, overrides: readonly Override[]): string[] {
  const nameOf = (path: PropertyKey[]) =>
    overrides.findLast(({ section, key }) => section === path[0] && key === path[1])?.source ??
    (z.core.toDotPath(path) || 'config')
  if (issue.code !== 'unrecognized_keys') return [`${nameOf(issue.path)}: ${issue.message}`]
  const parent = z.core.toDotPath(issue.path) || 'config'
  return issue.keys.map((key) => `${nameOf([...issue.path, key])}: unknown key; ${parent} ${issue.message}`)
}
