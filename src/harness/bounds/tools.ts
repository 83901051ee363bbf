/**
 * Keeps dsh's file tools from stalling the node or filling its memory. They do that whoever uses them, so this holds
 * for every agent of the host, subagents and people's own included.
 */
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type {} from '@deepseek-ai/dsh-subprocess'
import type { ToolDefinition, ToolExecution } from '@deepseek-ai/dsh-tools'
import { isSandboxed } from '../confine/confined.ts'
import { checkEditCall, withShortDiff } from './edits.ts'
import { noteOn, streamedSearch, type SearchPlace } from './search.ts'
import type { Spills } from './spills.ts'

const KILL_GRACE_MS = 3000

export function boundTools(ctx: Context, spills: Spills): void {
  ctx.on('tools/execute', async (exec, next) => {
    const { agent, name } = exec
    // The session keeps the lines that were read. As slices, they would keep the text of their whole file in memory.
    if (name === 'read') return structuredClone(await next())
    // A sandbox's tools have the other bounds built in.
    if (!agent || isSandboxed(agent)) return next()
    if (name === 'edit' || name === 'str_replace_editor') await checkEditCall(ctx, exec)
    const shadow = shadowFor(exec, agent)
    if (!shadow) return next()
    // A shadow replaces the tool for this one call. dsh runs these tools one at a time, so shadows never overlap.
    const remove = agent.ctx.tools.register(shadow)
    return next().finally(remove)
  })

  ctx.on('tools/post-execute', async (exec, result, next) => {
    const decision = await next()
    const note = noteOn(exec)
    if (!note || decision.kind !== 'accept' || decision.value !== undefined) return decision
    return { ...decision, content: [...(decision.content ?? result.content), { type: 'text', text: note }] }
  })

  function shadowFor({ name, parent }: ToolExecution, agent: Agent): ToolDefinition | undefined {
    const shadow = (change: (tool: ToolDefinition) => ToolDefinition) => {
      const tool = ctx.tools.get(name, agent)
      return tool && change(tool)
    }
    if (name === 'edit' || name === 'write') return shadow(withShortDiff)
    // A search from `run_code` keeps dsh's own tool, because the program needs all the results.
    if ((name !== 'grep' && name !== 'glob') || parent !== undefined) return undefined
    return shadow((tool) => streamedSearch(tool, onHost(agent)))
  }

  function onHost(agent: Agent): SearchPlace {
    const cwd = agent.session.header.cwd ?? process.cwd()
    const stdio = { stdin: 'ignore', stdout: 'pipe', stderr: 'pipe' } as const
    return {
      cwd,
      spill: () => spills.of(agent),
      async spawn(argv, signal) {
        const child = ctx.get('subprocess')!.spawn({ argv, cwd, stdio, graceMs: KILL_GRACE_MS, signal })
        return { stdout: child.stdout!, stderr: child.stderr!, done: child.done }
      },
    }
  }
}
