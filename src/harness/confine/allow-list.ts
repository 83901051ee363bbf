/** What a confined agent may use and see. Everything here is an allow-list, so whatever dsh gains later is denied. */
import { statSync } from 'node:fs'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import { NOTICE_SOURCE } from '../continuation/notice.ts'
import { resolveInside } from '../../workspaces/paths.ts'
import { ANSWER_TOOL } from '../tools/answer.ts'
import { PUBLISH_TOOL } from '../tools/publish.ts'
import { ASK_TOOL } from '../tools/ask-arguments.ts'
import type { Toolset } from './confined.ts'
import { isSandboxTool } from './sandbox-tools.ts'
import { PERSONA_PARTS, producerOf } from '../compat/events.ts'

/** The tools that touch no file, or that are the node's own and open theirs safely. */
const PATHLESS = ['todo_write', ASK_TOOL, PUBLISH_TOOL, ANSWER_TOOL]

/** Each tool of `workspace` access, with the argument that says where it acts. A search follows no links from there. */
const TOOLS = new Map<string, string | null>([
  ['read', 'file_path'],
  ['read_image', 'file_path'],
  ['write', 'file_path'],
  ['edit', 'file_path'],
  ['glob', 'path'],
  ['grep', 'path'],
  ['str_replace_editor', 'path'],
  ...PATHLESS.map((name) => [name, null] as const),
])

/** An agent sees only its own jobs. */
const JOB_TOOLS = new Set(['job_output', 'job_list', 'job_kill'])

/** The parts of the system prompt that say nothing of the host. */
const PROMPT_PARTS = new Set(['harness:identity', ...PERSONA_PARTS, 'sandbox:policy', 'approval:policy'])

/** The plugins whose messages hold nothing read from a file or from another session. */
const PLUGINS = new Set([
  '@deepseek-ai/dsh-system-prompt',
  NOTICE_SOURCE,
  'repeat-tool-reminder',
  'time-context',
  'tool-jobs',
  'user-approval',
])

export function applyAllowList(agent: Agent, directory: string, toolset: Toolset): (() => void)[] {
  const { ctx } = agent
  const allows = (name: string) => {
    if (toolset === 'plainFiles') return TOOLS.has(name)
    if (JOB_TOOLS.has(name)) return toolset === 'sandboxedShell'
    // Beside a shell, a tool that takes a path can be misled between the check below and its use of that path.
    return PATHLESS.includes(name) || isSandboxTool(ctx.tools.get(name, agent))
  }
  const isShown = ({ name }: { name: string }) => {
    if (!name.startsWith('tool:')) return PROMPT_PARTS.has(name)
    return allows(name === 'tool:jobs' ? 'job_output' : name.slice('tool:'.length))
  }
  // The first listener sees the result of all the others, so nothing can be added after its filter.
  const outermost = { prepend: true }
  return [
    ctx.tools.guard((exec) =>
      allows(exec.name) ? objectionTo(exec, directory) : `${exec.name} is not available to this caller`,
    ),
    ctx.on(
      'system-prompt/assemble',
      async (_assembly, _context, next) => {
        const { sections, contexts, tools, variables } = await next()
        return {
          sections: sections.filter(isShown),
          contexts: contexts.filter(isShown),
          tools: tools.filter(({ name }) => allows(name)),
          variables,
        }
      },
      outermost,
    ),
    ctx.on(
      'agent/pre-step',
      async (_step, next) => {
        const decision = await next()
        return decision.kind === 'enter'
          ? { ...decision, messages: decision.messages.filter(mayEnter) }
          : decision
      },
      outermost,
    ),
  ]
}

function objectionTo({ name, arguments: args }: ToolExecution, directory: string): string | undefined {
  const argument = TOOLS.get(name)
  if (!argument) return undefined
  const path: unknown = Reflect.get(Object(args), argument) ?? '.'
  const location = typeof path === 'string' && resolveInside(directory, path)
  if (!location) return 'this caller may use only files inside the working directory'
  // This tool's listing follows links.
  const lists = name === 'str_replace_editor' && statSync(location, { throwIfNoEntry: false })?.isDirectory()
  return lists ? 'this caller may not list directories with this tool' : undefined
}

/** Keeps out instruction files, skills and other sessions, which dsh gathers from all over the host. */
function mayEnter(message: UserMessage): boolean {
  return message.source.kind === 'user' || PLUGINS.has(producerOf(message))
}
