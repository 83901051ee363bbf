/** The door's address, and links to stored files. Links are built when they are sent, so none is ever stored. */
import { hostname } from 'node:os'
import type { StoredFile } from '../../../machines/vocabulary.ts'
import { authorityOf, isWildcard } from '../../common/address.ts'
import { agentPath, type AgentId } from '../../common/agents.ts'
import type { ServerSettings } from './settings.ts'

export const FILE_PATH = /^\/tasks\/([\w-]{1,64})\/files\/([\w-]{1,64})$/

/** `host` is the request's `Host` header, where there is one. */
export type LinkTo = (file: StoredFile, agent: AgentId, host?: string) => string

/** `port` returns the port that the door listens on. */
export function fileLinks(server: ServerSettings, port: () => number): LinkTo {
  return ({ blob }, agent, host) => {
    const base = askedUrl(server, host) ?? ownUrl(server, port())
    return `${base.replace(/\/+$/, '')}${agentPath(agent)}/tasks/${blob.taskId}/files/${blob.name}`
  }
}

/** The address in the request's `Host` header, if the door listens on a wildcard address and has no public URL. */
export function askedUrl(server: ServerSettings, host: string | undefined): string | undefined {
  if (!host || server.publicUrl || !isWildcard(server.host)) return undefined
  return URL.parse(`${schemeOf(server)}://${host}`)?.origin
}

export function ownUrl(server: ServerSettings, port: number): string {
  const host = isWildcard(server.host) ? hostname() : server.host
  return server.publicUrl ?? `${schemeOf(server)}://${authorityOf(host, port)}`
}

function schemeOf({ tls }: ServerSettings): string {
  return tls ? 'https' : 'http'
}
