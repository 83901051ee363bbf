/** The settings that come from outside the row: environment variables, and dsh-node-agent's JSON file. */
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, resolve } from 'node:path'
import { printParseErrorCode, visit } from 'jsonc-parser'
import { isMapping } from '../common/json.ts'
import { ConfigError } from './errors.ts'
import { pastingMistake, readText } from './text.ts'

export type Environment = Readonly<Record<string, string | undefined>>

/** dsh-node-agent reads this path whatever `DSH_HOME` is, so its users' files are here. */
const DEFAULT_CONFIG_FILE = '/data/dsh-home/dsh-node-agent.json'

/** No shell expands the `~` in a Compose file or an env file. */
export const asPath = (value: string) => resolve(value.replace(/^~(?=$|[/\\])/, homedir))
export const asPaths = (value: string) =>
  value
    .split(delimiter)
    .map((path) => path.trim())
    .filter(Boolean)
    .map(asPath)

interface Variable {
  readonly name: string
  readonly section: string
  readonly key: string
  /** Converts the variable's text. Without it, the text goes to the schema as it is. */
  readonly read?: (value: string) => unknown
}

export const VARIABLES: readonly Variable[] = [
  { name: 'SUNSET_HUB_URL', section: 'hub', key: 'hubUrl' },
  { name: 'SUNSET_NODE_ID', section: 'hub', key: 'nodeId' },
  { name: 'SUNSET_NODE_TOKEN', section: 'hub', key: 'nodeToken' },
  { name: 'SUNSET_ALLOW_INSECURE', section: 'hub', key: 'allowInsecure' },
  { name: 'SUNSET_MAX_CONCURRENCY', section: 'hub', key: 'maxConcurrency' },
  { name: 'SUNSET_HEARTBEAT_INTERVAL_MS', section: 'hub', key: 'heartbeatIntervalMs' },
  { name: 'SUNSET_EVENT_BATCH_MS', section: 'hub', key: 'eventBatchMs' },
  { name: 'SUNSET_EVENT_BUFFER_SIZE', section: 'hub', key: 'eventBufferSize' },
  { name: 'SUNSET_LOG_BUFFER_SIZE', section: 'hub', key: 'logBufferSize' },
  { name: 'SUNSET_WORKSPACE', section: 'hub', key: 'workspace', read: asPath },
  { name: 'SUNSET_WORKSPACE_ROOTS', section: 'hub', key: 'workspaceRoots', read: asPaths },
  { name: 'SUNSET_DSH_VERSION', section: 'hub', key: 'dshVersion' },
  { name: 'A2A_NODE_HOST', section: 'server', key: 'host' },
  { name: 'A2A_NODE_PORT', section: 'server', key: 'port' },
  { name: 'A2A_NODE_PUBLIC_URL', section: 'server', key: 'publicUrl' },
  { name: 'A2A_NODE_STORE_SECRET_URL', section: 'store', key: 'url' },
]

/** One setting that is laid over the row. */
export interface Override {
  readonly section: string
  readonly key: string
  readonly value: unknown
  /** The variable or file that an error should name. */
  readonly source: string
}

/** A later override in the list wins over an earlier one. */
export function readOverrides(env: Environment): Override[] {
  return [...fromFile(env), ...fromVariables(env)]
}

export function hubFileOf(env: Environment): string {
  return asPath(variable(env, 'SUNSET_CONFIG_FILE') ?? DEFAULT_CONFIG_FILE)
}

/** A blank variable counts as unset, as it does in a Compose file. */
export function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || undefined
}

function fromVariables(env: Environment): Override[] {
  return VARIABLES.flatMap(({ name, section, key, read }) => {
    const value = variable(env, name)
    return value === undefined ? [] : [{ section, key, value: read?.(value) ?? value, source: name }]
  })
}

function fromFile(env: Environment): Override[] {
  const path = hubFileOf(env)
  // The default file is optional. On most machines it is missing, or in a directory that this user cannot read.
  if (variable(env, 'SUNSET_CONFIG_FILE') === undefined && !existsSync(path)) return []
  return Object.entries(parseObject(readText(path, 'SUNSET_CONFIG_FILE'), path))
    .filter(([, value]) => value !== null && value !== '')
    .map(([key, value]) => ({ section: 'hub', key, value, source: `${key} in ${path}` }))
}

/** Looks for mistakes before `JSON.parse` does, whose errors can lack a position and can quote the node's key. */
function parseObject(json: string, path: string): Record<string, unknown> {
  if (json.trim() === '') return {}
  const refuse = (line: number, mistake: string): never => {
    throw new ConfigError([
      pastingMistake(json, path) ?? `${path}:${line + 1}: takes a JSON object, and ${mistake}`,
    ])
  }
  const keys = new Set<string>()
  visit(json, {
    onComment: (_offset, _length, line) => refuse(line, 'JSON has no comments'),
    onError(code, offset, _length, line) {
      const isAfterComma = json[offset] === '}' && json.slice(0, offset).trimEnd().endsWith(',')
      refuse(line, `is not valid JSON (${isAfterComma ? 'a comma before the }' : printParseErrorCode(code)})`)
    },
    onObjectProperty(key, _offset, _length, line) {
      if (keys.has(key)) refuse(line, `has ${key} twice`)
      keys.add(key)
    },
  })
  const parsed: unknown = JSON.parse(json, keepDigits)
  return isMapping(parsed) ? parsed : refuse(0, 'is not one')
}

/** A node id can have more digits than a number holds. */
function keepDigits(_key: string, value: unknown, { source = '' }: { source?: string } = {}): unknown {
  return /^\d+$/.test(source) && !Number.isSafeInteger(value) ? source : value
}
