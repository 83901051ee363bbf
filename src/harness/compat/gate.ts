/**
 * dsh exits if one of its plugins cannot be imported, and ours import names that other versions lack.
 * So each entry of the package passes through here, and nothing here imports dsh statically.
 */
import { join } from 'node:path'
import type { Context, Plugin } from '@deepseek-ai/cordis'
import { manifest } from '../../common/package.ts'
import { dshVersion, whyUnsupported } from './versions.ts'

let hasReported = false

/** On any other host the result is a plugin that needs no service, says why the node is off, and runs `instead`. */
export async function onSupportedHost<Loaded>(
  load: () => Promise<Loaded>,
  instead?: (ctx: Context) => Promise<void>,
) {
  const problem = whyUnsupported(dshVersion)
  if (!problem) return load()
  return {
    inject: [] as string[],
    apply: async (ctx: Context): Promise<void> => {
      if (!hasReported)
        console.error(
          `${manifest.name} is off: ${problem}. ` +
            `Run \`${manifest.name} start --home <a new directory>\`, which brings its own dsh.`,
        )
      hasReported = true
      await instead?.(ctx)
    },
  }
}

/** A replica's patch turns dsh's own session storage off, and dsh does not start without any. */
export async function restoreSessionFiles(ctx: Context): Promise<void> {
  const { resolveDshHome } = await import('../../config/config.ts')
  const files = await import('@deepseek-ai/dsh-session-persistence-jsonl')
  await ctx.plugin(pluginOf(files), { root: join(resolveDshHome(), 'sessions') })
}

/** `cordis.yml` has dsh's workspaces wait for the first of these services, and its cache for the second. */
export const LIST_READY = 'a2aNodeSidebar'
export const CACHE_READY = 'a2aNodeCacheFile'

/** Lets those rows load as they would without the plugin. */
export async function leaveStorageAlone(ctx: Context): Promise<void> {
  for (const name of [LIST_READY, CACHE_READY]) ctx.provide(name as string, true)
}

/** Later versions of dsh's packages have no default export. */
export function pluginOf(module: { readonly default?: unknown }): Plugin {
  return (module.default ?? module) as Plugin
}
