/** The spans of a task and of its waits. Each is created when it ends, from stored times, so a restart loses none. */
import type { OpenTask } from '../../machines/conversation.ts'
import { stateAfter, type Recorded, type TaskEnded } from '../../machines/facts.ts'
import { principalOf, type TaskTrace } from '../../machines/vocabulary.ts'
import { nameOfAgent } from '../common/agents.ts'
import type { FactListener } from '../runtime/feed.ts'
import { timeOf } from '../runtime/identity.ts'
import type { Tracer } from '../runtime/ports/tracer.ts'

export function taskSpans(tracer: Tracer): FactListener {
  return (fact, task) => {
    if (!task?.trace) return
    const { trace, queuedAt, parkedAt, request } = task
    const { type, at } = fact
    if (queuedAt !== undefined && (type === 'workStarted' || type === 'taskEnded'))
      tracer.start(trace, { name: 'queue', kind: 'internal', at: queuedAt }).end({ at })
    // One decision can store both `inputResolved` and `workStarted`. Only the first of them ends the wait.
    if (parkedAt !== undefined && stateAfter(fact) && type !== 'workStarted') {
      const attributes = { 'a2a.input.kind': request?.kind }
      tracer.start(trace, { name: 'wait_for_input', kind: 'internal', attributes, at: parkedAt }).end({ at })
    }
    if (fact.type === 'taskEnded') endTask(tracer, trace, task, fact)
  }
}

function endTask(tracer: Tracer, trace: TaskTrace, task: OpenTask, ending: Recorded<TaskEnded>): void {
  const agent = nameOfAgent(task.caller.agent)
  const attributes = {
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.agent.name': agent,
    'gen_ai.conversation.id': task.contextId,
    'a2a.task.id': task.id,
    'a2a.task.state': ending.state,
    'a2a.caller': principalOf(task.caller),
  }
  tracer
    .startTask(trace, { name: `invoke_agent ${agent}`, kind: 'server', attributes, at: timeOf(task.id) })
    .end({ at: ending.at, errorType: ending.failure?.code })
}
