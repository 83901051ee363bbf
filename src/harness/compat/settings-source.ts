/** The plugin's row in dsh's loader. */
import type { EventEmitter } from 'node:events'
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import type { Context } from '@deepseek-ai/cordis'
import type {} from '@deepseek-ai/cordis-plugin-hmr'
import type { Entry } from '@deepseek-ai/cordis-plugin-loader'
import { resolveDshHome } from '../../config/config.ts'
import type { Accepted, SettingsSource } from '../../config/source.ts'

/** The private state with which dsh follows its patch files. */
interface PatchWatchers {
  readonly configs: Map<string, { readonly watcher: EventEmitter }>
  readonly refreshTasks: Set<Promise<void>>
}

export function lackedByWatchers(hmr: object): string[] {
  const { configs, refreshTasks } = hmr as Partial<PatchWatchers>
  return [
    ...(configs instanceof Map ? [] : ['configs']),
    ...(refreshTasks instanceof Set ? [] : ['refreshTasks']),
  ]
}

const acceptedBy = new WeakMap<Entry, Accepted | undefined>()

export function settingsSource(ctx: Context): SettingsSource {
  const entry = ctx.fiber.entry!
  const { tree } = entry.parent
  // Not the row that `apply` is handed: after a reload that another plugin caused, that is the very first one.
  const given = (): unknown => entry.options.config
  return {
    profile: {
      directory: resolve(fileURLToPath(tree.ctx.baseUrl!)),
      dshHome: resolveDshHome(),
      overlays: overlayFiles(),
      own: { id: entry.options.id, name: entry.options.name },
      hasRow: (id) => id in tree.store,
    },
    get accepted() {
      return acceptedBy.get(entry)
    },
    set accepted(settings) {
      acceptedBy.set(entry, settings)
    },
    given,
    evaluated: (): unknown => ctx.waterfall(ctx.fiber, 'internal/config', given(), given),
    // Cordis does not remove a listener for this event by itself. One that does not call `next` stops the reload.
    onGiven: (listener) => void ctx.effect(() => ctx.on('internal/update', () => listener())),
    reread: () => reread(ctx),
    // A plugin that then fails to load has said why.
    reload: () => void ctx.fiber.restart().catch(() => {}),
  }
}

/** dsh's watcher drops an event that closely follows another, which is how a save in place ends. */
async function reread(ctx: Context): Promise<string | undefined> {
  const watchers = ctx.get('hmr') as unknown as PatchWatchers | undefined
  let refusedRow: string | undefined
  const stopListening = ctx.on('hmr/config-update-failed', (_file, { message }) => {
    refusedRow = [...message.matchAll(/loader entry (\S+) \(/g)].at(-1)?.[1]
  })
  for (const [file, { watcher }] of watchers?.configs ?? []) {
    watcher.emit('change', file)
    await Promise.all(watchers!.refreshTasks)
  }
  stopListening()
  return refusedRow
}

function overlayFiles(): string[] {
  const options = { patch: { type: 'string', multiple: true } } as const
  const { patch = [] } = parseArgs({ options, strict: false }).values
  return patch.map((file) => resolve(String(file)))
}
