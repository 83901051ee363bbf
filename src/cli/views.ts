/** The commands that only look: `status`, `tasks` and `history`. */
import { invalid, Refusal } from '../../machines/refusal.ts'
import { nameOfAgent } from '../common/agents.ts'
import type {
  AgentStatus,
  HubStatus,
  Status,
  TaskDetail,
  TaskFilter,
  TaskRow,
  TaskRows,
  Timeline,
} from '../operator/api.ts'
import type { Control } from '../operator/control.ts'
import type { ConversationRow } from '../operator/repairs.ts'
import { connect } from './connect.ts'
import { callerName, duration, EXIT, print, remark, table, type CommonOptions } from './output.ts'
import { withProgress } from './progress.ts'
import { prepareDirectory, saveArtifacts } from './save-artifacts.ts'

export interface TasksOptions extends CommonOptions, Omit<TaskFilter, 'states' | 'contextId'> {
  readonly state?: TaskFilter['states']
  readonly context?: string
  readonly out?: string
}

export interface ConversationOptions extends CommonOptions {
  readonly agent?: string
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

function runningRows(found: Status) {
  const { now, startedAt, dshVersion = '', a2a, hub, agents = [], slotsInUse, slotLimit, tasks } = found
  return [
    ['dsh', dshVersion],
    ['Uptime', duration(now - startedAt)],
    ['A2A', [a2a.state, a2a.url, a2a.problem].filter(Boolean).join(', ')],
    ['Hub', describeHub(hub, now)],
    ...agents.map((agent) => ['Agent', describeAgent(agent, a2a.url)]),
    ['Slots', `${slotsInUse} of ${slotLimit} in use, ${tasks.submitted} queued`],
  ]
}

function describeAgent({ id, path, model, preset }: AgentStatus, url: string | undefined): string {
  return [id, url && url + path, model && `model ${model}`, preset && `preset ${preset}`]
    .filter(Boolean)
    .join(', ')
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
  const { out } = options
  if (out !== undefined && taskId === undefined) throw invalid('--out needs the id of a task')
  await using connection = await connect(options)
  if (taskId !== undefined) {
    const task = await connection.node.task({ taskId })
    if (out !== undefined) await prepareDirectory(out)
    const saved = out === undefined ? undefined : await saveArtifacts(connection.node, taskId, out)
    print(options, { ...task, saved }, [
      ...describeTask(task),
      ...(saved ?? []).map((path) => `Saved ${path}`),
    ])
    return EXIT.ok
  }
  const { state: states, context: contextId, door, caller, agent, search, limit, cursor } = options
  const page = await readWhenIndexed(connection.node, {
    states,
    contextId,
    door,
    caller,
    agent,
    search,
    limit,
    cursor,
  })
  const ifNamed = agentColumn(page.tasks.map((task) => task.caller))
  const rows = page.tasks.map((task) => [
    task.id,
    task.state,
    callerName(task.caller),
    ...ifNamed(nameOfAgent(task.caller.agent)),
    task.contextId,
    duration(task.elapsedMs),
    [task.title, stepOf(task)].filter(Boolean).join(' — '),
  ])
  const heading = ['TASK', 'STATE', 'CALLER', ...ifNamed('AGENT'), 'CONTEXT', 'ELAPSED', 'PROMPT']
  print(options, page, rows.length > 0 ? table([heading, ...rows]) : ['No tasks.'])
  if (!options.json) mentionMore(page)
  return EXIT.ok
}

/** After an upgrade, a search must wait for the older tasks to be indexed. Each request indexes more of them. */
function readWhenIndexed(node: Control, filter: TaskFilter): Promise<TaskRows> {
  return withProgress(async (show) => {
    for (;;) {
      const { isIndexing, ...page } = await node.tasks(filter)
      if (!isIndexing) return page
      show('Indexing the stored tasks')
    }
  })
}

/** A table has a column for the agent only if one of its rows is of a named agent. */
function agentColumn(rows: readonly { readonly agent?: string }[]): (cell: string) => string[] {
  const isShown = rows.some(({ agent }) => agent !== undefined)
  return (cell) => (isShown ? [cell] : [])
}

function stepOf({ question, tool, heldByTaskId, heldByChat, failure }: TaskRow): string | undefined {
  if (question) return `asks: ${question.text.slice(0, 200)}`
  if (heldByTaskId) return `waits for task ${heldByTaskId}`
  if (heldByChat) return "waits behind a person's turn in dsh's chat"
  return tool ? `tool: ${tool}` : failure?.message
}

function describeTask(task: TaskDetail): string[] {
  const rows = [
    ['Task', task.alias ? `${task.id} (${task.alias})` : task.id],
    ['State', [task.state, stepOf(task)].filter(Boolean).join(' — ')],
    ['Caller', callerName(task.caller)],
    ...(task.caller.agent ? [['Agent', task.caller.agent]] : []),
    ['Context', task.contextId],
    ['Session', task.sessionId ?? ''],
    ['Accepted', new Date(task.createdAt).toISOString()],
    ['Elapsed', duration(task.elapsedMs)],
    ...task.artifacts.map((name) => ['Artifact', name]),
  ]
  const said = [...task.messages, ...(task.answer ? [{ from: 'agent', text: task.answer }] : [])]
  return [...table(rows), ...said.map(({ from, text }) => `\n${from}:\n${text.replaceAll(/^/gm, '  ')}`)]
}

export async function history(
  name: string,
  options: ConversationOptions & { cursor?: string },
): Promise<number> {
  await using connection = await connect(options)
  const { conversationKey } = await findConversation(connection.node, name, options.agent)
  const timeline = await connection.node.timeline({ conversationKey, cursor: options.cursor })
  print(options, timeline, describeTimeline(timeline))
  if (!options.json) mentionMore(timeline)
  return EXIT.ok
}

function describeTimeline({ conversationKey, contextId = '', agent, binding, facts }: Timeline): string[] {
  const about = [
    ['Context', contextId],
    ...(agent ? [['Agent', agent]] : []),
    ['Key', conversationKey],
    ['Session', binding?.sessionId ?? ''],
    ['Directory', binding?.cwd ?? ''],
  ]
  const rows = facts.map(({ seq, at, type, taskId = '', by = '', detail }) => [
    String(seq),
    at === undefined ? '' : new Date(at).toISOString(),
    taskId,
    type,
    by,
    detail,
  ])
  return [...table(about), '', ...table([['SEQ', 'TIME', 'TASK', 'FACT', 'BY', ''], ...rows])]
}

function mentionMore({ next }: { next?: string }): void {
  if (next) remark(`For earlier tasks, add: --cursor ${next}`)
}

/**
 * Callers choose their context ids, so a name can match several conversations. That is an error, which lists
 * them.
 */
export async function findConversation(
  node: Control,
  name: string,
  agent?: string,
): Promise<ConversationRow> {
  const found = await node.conversations({ name, agent })
  const [first] = found
  const whose = agent === undefined ? '' : ` of the agent ${agent}`
  if (!first) throw new Refusal('taskNotFound', `no conversation${whose} has the context id or key ${name}`)
  if (found.length === 1) return first
  const ifNamed = agentColumn(found)
  const rows = found.map((row) => [
    row.conversationKey,
    row.caller ? callerName(row.caller) : '',
    ...ifNamed(nameOfAgent(row.agent)),
  ])
  const problem = found.every((row) => row.agent === first.agent)
    ? `several callers use the context id ${name}. Give one of these keys:`
    : `several agents have the context id ${name}. Add --agent, or give one of these keys:`
  throw invalid([problem, ...table(rows)].join('\n'))
}
