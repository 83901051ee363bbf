/** Hands dsh's projection cache our `CacheFile` in place of the table that dsh would open on the same file. */
import { join } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import { CACHE_UNIT, CacheFile } from '../storage/cache-file.ts'
import { inheritedMethod } from './override.ts'

interface DomainSpec {
  readonly name: string
  readonly version: number
}

interface Domains {
  readonly config?: { readonly backend: string; readonly routes?: Record<string, string> }
  open(spec: DomainSpec): Promise<unknown>
}

interface Backends {
  readonly backend: { get(name: string): { readonly root?: string } }
}

/** dsh's own table has these too. */
export interface CacheTable {
  keys(): Iterable<string>
  get(sessionId: string): unknown
  delete(sessionId: string): Promise<unknown>
}

export interface ProjectionCache {
  readonly table: CacheTable
  /** Reads a stored session's log, and caches what it finds. */
  coldSnapshot(sessionId: string): Promise<unknown>
}

export const cacheOf = (ctx: Context) => ctx.get('sessionProjectionCache') as ProjectionCache | undefined

/** Returns the function that undoes it. A user who has routed the cache to another backend keeps that. */
export function useCacheFile(ctx: Context): () => void {
  const domains = ctx.get('storageDomain') as unknown as Domains
  const open = inheritedMethod(domains, 'open') as Domains['open']
  domains.open = async (spec) => {
    const { backend, routes } = domains.config ?? {}
    const isOurs = spec.name === CACHE_UNIT.name && spec.version === CACHE_UNIT.version
    const isJson = (routes?.[spec.name] ?? backend) === 'json'
    const root = isOurs && isJson && (ctx.get('storage') as Backends).backend.get('json').root
    // Of a file that cannot be read, dsh says in its own words what is wrong.
    const file = root && (await CacheFile.open(join(root, `${spec.name}.json`)).catch(() => undefined))
    return file ? { table: () => file, close: () => file.close() } : open.call(domains, spec)
  }
  return () => void Reflect.deleteProperty(domains, 'open')
}
