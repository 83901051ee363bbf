import { isMapping } from '../../common/json.ts'

/** An allow-list, so that a tool which dsh or a plugin adds later counts as having side effects. */
const HARMLESS_TOOLS = new Set([
  'read',
  'read_image',
  'glob',
  'grep',
  'web_search',
  'web_fetch',
  'skill',
  'job_list',
  'job_output',
  'get_goal',
  // These change nothing but the session.
  'todo_write',
  'ask_user_question',
  'submit_answer',
  // If the agent sends a peer the same message again, the node follows the first one's task instead.
  'list_peers',
  'ask_peer',
])

export interface CallOf {
  readonly name: string
  /** As the model wrote them, which need not be JSON. */
  readonly arguments: string
}

/** Whether a task can go on from this call without knowing if it ran. */
export function isHarmless(call: CallOf): boolean {
  return call.name === 'str_replace_editor'
    ? argumentsOf(call).command === 'view'
    : HARMLESS_TOOLS.has(call.name)
}

export function argumentsOf(call: CallOf): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(call.arguments)
    return isMapping(parsed) ? parsed : {}
  } catch {
    // dsh refuses such a call itself.
    return {}
  }
}
