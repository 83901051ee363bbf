/**
 * Converts between v0.3's two JSON forms: that of JSON-RPC, and the ProtoJSON of HTTP+JSON. It validates
 * nothing. Malformed input is passed on, and the JSON-RPC validation then refuses it.
 */
import { isMapping } from '../../../common/json.ts'

type Fields = Record<string, unknown>

const KINDS: Fields = { task: 'task', 'status-update': 'statusUpdate', 'artifact-update': 'artifactUpdate' }

export function fromLegacyProto(request: object): object {
  const { message, configuration, config, ...rest } = fieldsOf(request)
  // The proto file puts a new webhook under `config`, but the SDK's client puts it at the top level.
  return {
    ...rest,
    pushNotificationConfig: fieldsOf(config ?? rest).pushNotificationConfig,
    message: message && fromMessage(fieldsOf(message)),
    configuration: configuration && fromConfiguration(fieldsOf(configuration)),
  }
}

/** Some clients send JSON-RPC's spelling here, which is passed on as it is. */
function fromMessage({ content, parts, ...rest }: Fields): Fields {
  return { ...rest, parts: Array.isArray(content) ? content.map(fromPart) : (content ?? parts) }
}

/** Only a data part differs by more than its field names: ProtoJSON wraps it in a second `data`. */
function fromPart(part: unknown): unknown {
  return isMapping(part) && isMapping(part.data) && !part.kind
    ? { ...part, data: part.data.data ?? part.data }
    : part
}

/** ProtoJSON leaves out a `false`, and cannot tell a length of 0 from none. */
function fromConfiguration({ pushNotification, blocking, historyLength, ...rest }: Fields): Fields {
  return {
    pushNotificationConfig: pushNotification ?? rest.pushNotificationConfig,
    acceptedOutputModes: rest.acceptedOutputModes,
    blocking: blocking ?? false,
    historyLength: historyLength || undefined,
  }
}

export function toLegacyProto(result: unknown, isEnveloped: boolean): Fields {
  if (Array.isArray(result)) return { configs: result.map((config) => toWebhook(fieldsOf(config))) }
  const { kind, ...value } = fieldsOf(result)
  if (value.pushNotificationConfig) return toWebhook(value)
  if (value.skills) return toCard(value)
  const { status, artifact, artifacts, history } = value
  const proto = {
    ...value,
    status: status && toStatus(fieldsOf(status)),
    artifact: artifact && toArtifact(fieldsOf(artifact)),
    artifacts: each(artifacts, toArtifact),
    history: each(history, toMessage),
  }
  return isEnveloped ? { [String(KINDS[String(kind)])]: proto } : proto
}

function toStatus({ state, message, timestamp }: Fields): Fields {
  const name = String(state).replace('canceled', 'cancelled').replace('-', '_').toUpperCase()
  return { state: `TASK_STATE_${name}`, message: message && toMessage(fieldsOf(message)), timestamp }
}

function toMessage({ messageId, contextId, taskId, role, parts, metadata, extensions }: Fields): Fields {
  const sender = role === 'user' ? 'ROLE_USER' : 'ROLE_AGENT'
  return { messageId, contextId, taskId, role: sender, content: each(parts, toPart), metadata, extensions }
}

function toArtifact(artifact: Fields): Fields {
  return { ...artifact, parts: each(artifact.parts, toPart) }
}

function toPart({ kind, text, file, data }: Fields): Fields {
  if (kind !== 'file') return kind === 'text' ? { text } : { data: { data } }
  const { bytes, uri, mimeType } = fieldsOf(file)
  return { file: { fileWithBytes: bytes, fileWithUri: uri, mimeType } }
}

function toWebhook({ taskId, pushNotificationConfig }: Fields): Fields {
  const { id } = fieldsOf(pushNotificationConfig)
  return { name: `tasks/${String(taskId)}/pushNotificationConfigs/${String(id)}`, pushNotificationConfig }
}

/** The signatures are left out, because they were made over a different form of the card. */
function toCard({
  securitySchemes,
  security,
  signatures: _,
  supportedInterfaces: __,
  ...card
}: Fields): Fields {
  const schemes = mapFields(securitySchemes, (scheme) => toScheme(fieldsOf(scheme)))
  const needs = each(security, (scopes) => ({ schemes: mapFields(scopes, (list) => ({ list })) }))
  return { ...card, securitySchemes: schemes, security: needs }
}

function toScheme({ openIdConnectUrl, scheme, bearerFormat, description }: Fields): Fields {
  if (openIdConnectUrl) return { openIdConnectSecurityScheme: { openIdConnectUrl } }
  return { httpAuthSecurityScheme: { scheme, bearerFormat, description } }
}

/** An object's fields under their camelCase names. Nested objects, such as metadata and data, keep their own keys. */
function fieldsOf(value: unknown): Fields {
  if (typeof value !== 'object' || value === null) return {}
  const camel = (name: string) => name.replaceAll(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [camel(name), field]))
}

function each(list: unknown, convert: (item: Fields) => Fields): Fields[] | undefined {
  return Array.isArray(list) ? list.map((item) => convert(fieldsOf(item))) : undefined
}

function mapFields(value: unknown, convert: (field: unknown) => Fields): Fields {
  return Object.fromEntries(Object.entries(fieldsOf(value)).map(([name, field]) => [name, convert(field)]))
}
