/**
 * dsh looks for instruction files and skills in an agent's directory, from outside any sandbox and following links.
 * The allow-list drops what it finds. But a link or a pipe planted there could still make it read, watch or wait
 * on anything, so it is kept from looking.
 */
import { resolve } from 'node:path'
import type { Context } from '@deepseek-ai/cordis'
import type {} from '@deepseek-ai/dsh-fs'
import type {} from '@deepseek-ai/dsh-skill'
import { override } from '../compat/override.ts'
import type { Toolset } from './confined.ts'

export function keepHostReadersOut(ctx: Context, toolsetsAt: (path: string) => Toolset[]): void {
  override(ctx, 'fs', 'resolve', (original) => async (path, options) => {
    const toolsets = toolsetsAt(resolve(options?.cwd ?? '', path))
    // The plain file tools use this very service, and no shell runs where they do.
    if (toolsets.length > 0 && !toolsets.includes('plainFiles'))
      throw new Error('this path belongs to a sandbox')
    return original(path, options)
  })

  const outside = <Lookup extends { readonly cwd?: string | undefined } | undefined>(
    lookup: Lookup,
  ): Lookup =>
    lookup?.cwd !== undefined && toolsetsAt(lookup.cwd).length > 0 ? { ...lookup, cwd: undefined } : lookup
  override(ctx, 'skills', 'snapshot', (original) => (lookup) => original(outside(lookup)))
  override(ctx, 'skills', 'get', (original) => (name, lookup) => original(name, outside(lookup)))
}
