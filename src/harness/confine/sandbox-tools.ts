/** dsh's own file tools and `bash`, made anew for one agent on a file system and a shell that keep to its sandbox. */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import * as bashTool from '@deepseek-ai/dsh-tool-bash'
import * as fileTools from '@deepseek-ai/dsh-tool-fs'
import type { ToolDefinition } from '@deepseek-ai/dsh-tools'
import type { Sandbox } from '../../workspaces/sandbox/sandboxes.ts'
import type { SandboxSettings } from '../../workspaces/sandbox/settings.ts'
import type { Spill } from '../../workspaces/spill.ts'
import { withShortDiff } from '../bounds/edits.ts'
import { streamedSearch, type SearchPlace } from '../bounds/search.ts'
import { SandboxFiles } from './file-system.ts'
import { SandboxShell } from './shell.ts'

export interface SandboxParts {
  readonly sandbox: Sandbox
  readonly spill: () => Spill
  readonly settings: SandboxSettings
  readonly hasShell: boolean
}

/** These take the place of `str_replace_editor`, which searches a file before any limit could be checked on it. */
const EDITOR_TOOLS = new Set(['read', 'write', 'edit'])

const sandboxed = new WeakSet<ToolDefinition>()

export function isSandboxTool(tool: ToolDefinition | undefined): boolean {
  return tool !== undefined && sandboxed.has(tool)
}

/**
 * A plugin for the agent's context. It replaces the preset's file tools and shell, and adds no tool that the
 * preset lacks.
 */
export function sandboxTools(agent: Agent, { sandbox, spill, settings, hasShell }: SandboxParts) {
  function apply(ctx: Context): void {
    const presetTool = (name: string) => ctx.tools.get(name, agent)
    const shadow = (tool: ToolDefinition) => {
      const isWanted =
        presetTool(tool.name) ?? (EDITOR_TOOLS.has(tool.name) && presetTool('str_replace_editor'))
      if (!isWanted) return
      sandboxed.add(tool)
      ctx.tools.register(tool)
    }
    const adapt = (tool: ToolDefinition) => {
      if (tool.name === 'bash') return { ...tool, description: describeShell(settings) }
      return tool.name === 'write' || tool.name === 'edit' ? withShortDiff(tool) : tool
    }
    // dsh's tool plugins get these in place of the host's services. The preset has described the tools in the
    // system prompt already.
    const inside = ctx.extend({
      fs: new SandboxFiles(sandbox),
      shell: new SandboxShell(sandbox, spill),
      shellEnv: { collect: () => ({}) },
      systemPrompt: { section: () => {} },
      tools: { register: (tool: ToolDefinition) => shadow(adapt(tool)) },
    })
    fileTools.apply(inside, fileTools.Config({}))
    if (hasShell) bashTool.apply(inside, { enableRunInBackground: presetTool('job_output') !== undefined })

    const place: SearchPlace = {
      cwd: sandbox.directory,
      spill,
      spawn: (argv, signal) =>
        sandbox.spawn(argv, { signal, onlyReads: true, readOnlyPaths: argv.slice(0, 1) }),
    }
    for (const search of ['grep', 'glob'].map(presetTool)) if (search) shadow(streamedSearch(search, place))
  }
  return { name: 'a2a-node-sandbox', inject: ['tools'], apply }
}

function describeShell({ allowHosts }: SandboxSettings): string {
  return [
    'Run a command with `bash -c`, and get its output. An exit code other than 0 is shown as `[exit code: N]`.',
    "It runs in a sandbox that holds the working directory and the system's programs.",
    'Only the working directory lasts: each call has a new shell, home, `/tmp` and localhost, and its processes end',
    'with it. So start a server and its client in one call, and pass `workdir` instead of using `cd`.',
    allowHosts.length > 0
      ? `The only hosts in reach, through the proxy that is set, are: ${allowHosts.join(', ')}.`
      : 'There is no network.',
    'Of long output you get the end, and the path of a file that holds up to 8 MiB of it.',
  ].join(' ')
}
