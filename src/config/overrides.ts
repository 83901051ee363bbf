/** The settings that come from outside the row: environment variables, and dsh-node-agent's JSON file. */
import { readFileSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import { ConfigError } from './problems.ts'

export type Environment = Readonly<Record<string, string | undefined>>

/** dsh-node-agent reads this path whatever `DSH_HOME` is, so its users' files are here. */
export const DEFAULT_CONFIG_FILE = '/data/dsh-home/dsh-node-agent.json'

const FLAGS: Readonly<Record<string, boolean>> = { true: true, 1: true, false: false, 0: false }

// A value that cannot be converted stays text, and the schema then says what the key takes.
const asText = (value: string) => value
const asNumber = (value: string) => (/^\d+$/.test(value) ? Number(value) : value)
const asFlag = (value: string) => FLAGS[value.toLowerCase()] ?? value
const asPath = (value: string) => resolve(value)
const asPaths = (value: string) =>
  value
    .split(delimiter)
    .map((path) => path.trim())
    .filter(Boolean)
    .map(asPath)

export const VARIABLES = [
  { name: 'SUNSET_HUB_URL', section: 'hub', key: 'hubUrl', read: asText },
  { name: 'SUNSET_NODE_ID', section: 'hub', key: 'nodeId', read: asText },
  { name: 'SUNSET_NODE_TOKEN', section: 'hub', key: 'nodeToken', read: asText },
  { name: 'SUNSET_ALLOW_INSECURE', section: 'hub', key: 'allowInsecure', read: asFlag },
  { name: 'SUNSET_MAX_CONCURRENCY', section: 'hub', key: 'maxConcurrency', read: asNumber },
  { name: 'SUNSET_HEARTBEAT_INTERVAL_MS', section: 'hub', key: 'heartbeatIntervalMs', read: asNumber },
  { name: 'SUNSET_EVENT_BATCH_MS', section: 'hub', key: 'eventBatchMs', read: asNumber },
  { name: 'SUNSET_EVENT_BUFFER_SIZE', section: 'hub', key: 'eventBufferSize', read: asNumber },
  { name: 'SUNSET_LOG_BUFFER_SIZE', section: 'hub', key: 'logBufferSize', read: asNumber },
  { name: 'SUNSET_WORKSPACE', section: 'hub', key: 'workspace', read: asPath },
  { name: 'SUNSET_WORKSPACE_ROOTS', section: 'hub', key: 'workspaceRoots', read: asPaths },
  { name: 'SUNSET_DSH_VERSION', section: 'hub', key: 'dshVersion', read: asText },
  { name: 'A2A_NODE_HOST', section: 'server', key: 'host', read: asText },
  { name: 'A2A_NODE_PORT', section: 'server', key: 'port', read: asNumber },
  { name: 'A2A_NODE_PUBLIC_URL', section: 'server', key: 'publicUrl', read: asText },
  { name: 'A2A_NODE_STORE_SECRET_URL', section: 'store', key: 'url', read: asText },
] as const

/** One setting that is laid over the row. */
export interface Override {
  readonly section: string
  readonly key: string
  readonly value: unknown
  /** How an error names it. */
  readonly source: string
}

/** Later ones win. */
export function readOverrides(env: Environment): Override[] {
  return [...fromFile(variable(env, 'SUNSET_CONFIG_FILE')), ...fromVariables(env)]
}

/** A blank variable counts as unset, as it does in a Compose file. */
export function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function fromVariables(env: Environment): Override[] {
  return VARIABLES.flatMap(({ name, section, key, read }) => {
    const value = variable(env, name)
    return value === undefined ? [] : [{ section, key, value: read(value), source: name }]
  })
}

function fromFile(chosenPath: string | undefined): Override[] {
  const path = chosenPath ?? DEFAULT_CONFIG_FILE
  let json: string
  try {
    json = new TextDecoder().decode(readFileSync(path))
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    if (chosenPath === undefined && code === 'ENOENT') return []
    throw new ConfigError([`SUNSET_CONFIG_FILE: cannot read ${path} (${code})`])
  }
  return Object.entries(parseObject(json, path))
    .filter(([, value]) => value !== null && value !== '')
    .map(([key, value]) => ({ section: 'hub', key, value, source: `${key} in ${path}` }))
}

function parseObject(json: string, path: string): Record<string, unknown> {
  let place = ''
  try {
    const parsed: unknown = JSON.parse(json)
    if (isMapping(parsed)) return parsed
  } catch (error) {
    // Only the position is kept: the parser's message quotes the file, and the file holds the node key.
    place = / \(line \d+ column \d+\)$/.exec(String(error))?.[0] ?? ''
  }
  throw new ConfigError([`${path}: takes a JSON object in UTF-8, and is not one${place}`])
}
