/** The commands that only look: `status`, `tasks` and `history`. */
import { invalid, Refusal } from '../../machines/refusal.ts'
import type { HubStatus, Status, TaskDetail, TaskFilter, TaskRow, Timeline } from '../operator/api.ts'
import type { Control } from '../operator/control.ts'
import type { ConversationRow } from '../operator/repairs.ts'
import { connect } from './connect.ts'
import { callerName, duration, EXIT, print, remark, table, type CommonOptions } from './output.ts'

export interface TasksOptions extends CommonOptions, Omit<TaskFilter, 'states' | 'contextId'> {
  readonly state?: TaskFilter['states']
  readonly context?: string
}

export async function status(options: CommonOptions): Promise<number> {
  await using connection = await connect(options)
  const found = await connection.node.status()
  const { state, problem, version, tasks } = found
  const counts = Object.entries(tasks).flatMap(([name, total]) => (total > 0 ? `${total} ${name}` : []))
  const rows = [
    ['Node', `${state}${problem ? `: ${problem}` : ''}`],
    ...found.settingsProblems.map((each) => ['Settings', `not in force: ${each}`]),
    ['Version', version],
    ...(connection.isRunning ? runningRows(found) : []),
    ['Tasks', counts.join(', ') || 'none'],
  ]
  print(options, found, table(rows))
  return state === 'running' ? EXIT.ok : EXIT.unavailable
}

function runningRows({ now, startedAt, dshVersion = '', a2a, hub, slotsInUse, slotLimit, tasks }: Status) {
  return [
    ['dsh', dshVersion],
    ['Uptime', duration(now - startedAt)],
    ['A2A', [a2a.state, a2a.url, a2a.problem].filter(Boolean).join(', ')],
    ['Hub', describeHub(hub, now)],
    ['Slots', `${slotsInUse} of ${slotLimit} in use, ${tasks.submitted} queued`],
  ]
}

export function describeHub(hub: HubStatus, now: number): string {
  if (hub.state === 'off') return hub.state
  return [
    hub.state,
    hub.nodeId && `${hub.nodeId} at ${hub.url}`,
    hub.problem,
    hub.lastHeartbeatAt && `last heartbeat ${duration(now - hub.lastHeartbeatAt)} ago`,
    hub.nextRetryAt && `next attempt in ${duration(Math.max(hub.nextRetryAt - now, 0))}`,
    hub.bufferedEvents && `${hub.bufferedEvents} events buffered`,
    hub.droppedEvents && `${hub.droppedEvents} dropped`,
  ]
    .filter(Boolean)
    .join(', ')
}

export async function tasks(taskId: string | undefined, options: TasksOptions): Promise<number> {
  await using connection = await connect(options)
  if (taskId !== undefined) {
    const task = await connection.node.task({ taskId })
    print(options, task, describeTask(task))
    return EXIT.ok
  }
  const { state: states, context: contextId, door, caller, limit, cursor } = options
  const page = await connection.node.tasks({ states, contextId, door, caller, limit, cursor })
  const rows = page.tasks.map((task) => [
    task.id,
    task.state,
    callerName(task.caller),
    task.contextId,
    duration(task.elapsedMs),
    [task.title, stepOf(task)].filter(Boolean).join(' — '),
  ])
  const heading = ['TASK', 'STATE', 'CALLER', 'CONTEXT', 'ELAPSED', 'PROMPT']
  print(options, page, rows.length > 0 ? table([heading, ...rows]) : ['No tasks.'])
  if (!options.json) mentionMore(page)
  return EXIT.ok
}

function stepOf({ question, tool, heldByTaskId, failure }: TaskRow): string | undefined {
  if (question) return `asks: ${question.text.slice(0, 200)}`
  if (heldByTaskId) return `waits for task ${heldByTaskId}`
  return tool ? `tool: ${tool}` : failure?.message
}

function describeTask(task: TaskDetail): string[] {
  const rows = [
    ['Task', task.alias ? `${task.id} (${task.alias})` : task.id],
    ['State', [task.state, stepOf(task)].filter(Boolean).join(' — ')],
    ['Caller', callerName(task.caller)],
    ['Context', task.contextId],
    ['Session', task.sessionId ?? ''],
    ['Accepted', new Date(task.createdAt).toISOString()],
    ['Elapsed', duration(task.elapsedMs)],
    ...task.artifacts.map((name) => ['Artifact', name]),
  ]
  const said = [...task.messages, ...(task.answer ? [{ from: 'agent', text: task.answer }] : [])]
  return [...table(rows), ...said.map(({ from, text }) => `\n${from}:\n${text.replaceAll(/^/gm, '  ')}`)]
}

export async function history(name: string, options: CommonOptions & { cursor?: string }): Promise<number> {
  await using connection = await connect(options)
  const { conversationKey } = await findConversation(connection.node, name)
  const timeline = await connection.node.timeline({ conversationKey, cursor: options.cursor })
  print(options, timeline, describeTimeline(timeline))
  if (!options.json) mentionMore(timeline)
  return EXIT.ok
}

function describeTimeline({ conversationKey, contextId = '', binding, facts }: Timeline): string[] {
  const about = [
    ['Context', contextId],
    ['Key', conversationKey],
    ['Session', binding?.sessionId ?? ''],
    ['Directory', binding?.cwd ?? ''],
  ]
  const rows = facts.map(({ seq, at, type, taskId = '', detail }) => [
    String(seq),
    at === undefined ? '' : new Date(at).toISOString(),
    taskId,
    type,
    detail,
  ])
  return [...table(about), '', ...table([['SEQ', 'TIME', 'TASK', 'FACT', ''], ...rows])]
}

function mentionMore({ next }: { next?: string }): void {
  if (next) remark(`For earlier tasks, add: --cursor ${next}`)
}

/** Callers choose their context ids, so a name can fit several conversations. None of them is then picked. */
export async function findConversation(node: Control, name: string): Promise<ConversationRow> {
  const [first, ...others] = await node.conversations({ name })
  if (!first) throw new Refusal('taskNotFound', `no conversation has the context id or key ${name}`)
  if (others.length === 0) return first
  const rows = [first, ...others].map(({ conversationKey, caller }) => [
    conversationKey,
    caller ? callerName(caller) : '',
  ])
  throw invalid(
    [`several callers use the context id ${name}. Give one of these keys:`, ...table(rows)].join('\n'),
  )
}
