/** `access: workspace`. Everything here is an allow-list, so whatever dsh gains later is denied. */
import { statSync } from 'node:fs'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { UserMessage } from '@deepseek-ai/dsh-session'
import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import { accessError } from './errors.ts'
import { resolveInside } from '../workspaces/paths.ts'
import { PUBLISH_TOOL } from './tools/publish.ts'
import { ASK_TOOL } from './tools/questions.ts'

/** Each allowed tool, with the argument that says where it acts. The search tools follow no links from there. */
const TOOLS = new Map<string, string | null>([
  ['read', 'file_path'],
  ['read_image', 'file_path'],
  ['write', 'file_path'],
  ['edit', 'file_path'],
  ['glob', 'path'],
  ['grep', 'path'],
  ['str_replace_editor', 'path'],
  ['todo_write', null],
  [ASK_TOOL, null],
  [PUBLISH_TOOL, null],
])

/** The parts of the system prompt that say nothing of the host. */
const PROMPT_PARTS = new Set([
  'harness:identity',
  'deployment:persona',
  'sandbox:policy',
  'approval:policy',
  ...TOOLS.keys().map((name) => `tool:${name}`),
])

/** The plugins whose messages hold nothing read from a file or from another session. */
const PLUGINS = new Set([
  '@deepseek-ai/dsh-system-prompt',
  'repeat-tool-reminder',
  'time-context',
  'user-approval',
])

const directories = new WeakMap<Agent, string>()

export function confinedDirectoryOf(agent: Agent): string | undefined {
  return directories.get(agent)
}

export function confine(agent: Agent, directory: string): (() => void)[] {
  const { ctx } = agent
  if (ctx.tools.get('run_code', agent)) {
    throw accessError('this caller may not run code, and the preset offers its tools only through code')
  }
  // The first listener of a waterfall has the last word.
  const outermost = { prepend: true }
  directories.set(agent, directory)
  return [
    () => void directories.delete(agent),
    ctx.tools.guard((exec) => objectionTo(exec, directory)),
    ctx.on(
      'system-prompt/assemble',
      async (_assembly, _context, next) => {
        const { sections, contexts, tools, variables } = await next()
        return {
          sections: sections.filter(({ name }) => PROMPT_PARTS.has(name)),
          contexts: contexts.filter(({ name }) => PROMPT_PARTS.has(name)),
          tools: tools.filter(({ name }) => TOOLS.has(name)),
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
  if (argument === undefined) return `${name} is not available to this caller`
  if (argument === null) return undefined
  const path: unknown = Reflect.get(Object(args), argument) ?? '.'
  const location = typeof path === 'string' && resolveInside(directory, path)
  if (!location) return 'this caller may use only files inside the working directory'
  // This tool's listing follows links.
  const lists = name === 'str_replace_editor' && statSync(location, { throwIfNoEntry: false })?.isDirectory()
  return lists ? 'this caller may not list directories with this tool' : undefined
}

/** Keeps out instruction files, skills and other sessions, which dsh gathers from all over the host. */
function mayEnter({ source }: UserMessage): boolean {
  return source.kind === 'user' || (source.kind === 'plugin' && PLUGINS.has(source.plugin))
}
