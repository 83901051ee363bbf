/** Tells the node's shared services what has happened in a conversation: the counts behind the limits, and the feed. */
import type { Conversation, OpenTask } from '../../../machines/conversation.ts'
import { agentResidency, type Decision, type Snapshot } from '../../../machines/conversation/decide.ts'
import type { TaskId } from '../../../machines/ids.ts'
import type { Refusal } from '../../../machines/refusal.ts'
import type { Services } from '../services.ts'
import type { AgentHolder } from './live-agents.ts'

export function noteLoaded({ openTasks, feed }: Services, { tasks }: Conversation): void {
  for (const task of tasks) {
    openTasks.add(task.id, task.caller, task.request)
    // Another replica may have stored facts of this task. Its followers must read those before they get new ones.
    feed.catchUp(task.id)
  }
}

export function noteDecision(
  { feed, liveAgents, openTasks }: Services,
  holder: AgentHolder,
  before: Snapshot,
  { snapshot, facts }: Decision,
): void {
  const residency = agentResidency(snapshot)
  if (residency !== agentResidency(before)) liveAgents.update(holder, residency)
  const [current] = snapshot.context.conversation.tasks
  for (const fact of facts) {
    if (fact.type === 'taskEnded') openTasks.remove(fact.taskId)
    if (fact.type === 'inputRequested' && current) openTasks.add(current.id, current.caller, fact.request)
  }
  feed.publish(facts, (taskId) => openTaskIn(before, taskId) ?? openTaskIn(snapshot, taskId))
}

function openTaskIn({ context }: Snapshot, taskId: TaskId): OpenTask | undefined {
  return context.conversation.tasks.find(({ id }) => id === taskId)
}

export function noteFault({ feed }: Services, { tasks }: Conversation, fault: Refusal): void {
  for (const { id } of tasks) feed.interrupt(id, fault)
}
