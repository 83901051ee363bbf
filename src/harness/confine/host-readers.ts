/**
 * dsh looks for instruction files and skills in an agent's directory, from outside any sandbox and following links.
 * The allow-list drops what it finds. But a link or a pipe planted there could still make it read, watch or wait
 * on anything, so it is kept from looking.
 */
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type {} from '@deepseek-ai/dsh-fs'
import type {} from '@deepseek-ai/dsh-skill'
import { override } from '../override.ts'

export function keepHostReadersOut(ctx: Context, isSandboxed: (path: string) => boolean): void {
  override(ctx, 'fs', 'resolve', (original) => async (path, options) => {
    if (isSandboxed(resolve(options?.cwd ?? '', path))) throw new Error('this path belongs to a sandbox')
    return original(path, options)
  })

  const outside = <Lookup extends { readonly cwd?: string | undefined } | undefined>(
    lookup: Lookup,
  ): Lookup => (lookup?.cwd !== undefined && isSandboxed(lookup.cwd) ? { ...lookup, cwd: undefined } : lookup)
  override(ctx, 'skills', 'snapshot', (original) => (lookup) => original(outside(lookup)))
  override(ctx, 'skills', 'get', (original) => (name, lookup) => original(name, outside(lookup)))
}
