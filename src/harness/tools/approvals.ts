/** Puts the approvals of a task's turns to its caller, and leaves those of a person's turns to the UI. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { nanoid } from 'nanoid'
import type { Json } from '../../../machines/vocabulary.ts'
import { isAttended, taskOf } from '../current-task.ts'

export function routeApprovals({ ctx }: Agent): (() => void)[] {
  // A request names its call but lacks the arguments, which are what a caller has to judge.
  const calls = new Map<string | undefined, Json>()
  // Listeners that come earlier, the UI's among them, would keep these events to themselves.
  const first = { prepend: true }
  return [
    ctx.on(
      'tools/pre-execute',
      (exec, next) => {
        calls.set(exec.callId, exec.arguments as Json)
        return next()
      },
      first,
    ),
    ctx.on('tools/result', (exec) => void calls.delete(exec.callId)),
    ctx.on(
      'approval/request',
      async ({ agent, toolName, callId, reason, signal }, next) => {
        if (isAttended(agent)) return next()
        const task = taskOf(agent)
        if (task?.prompt.caller.access !== 'full') return 'rejected'
        const request = {
          kind: 'approval',
          id: nanoid(),
          toolName,
          reason,
          arguments: calls.get(callId),
        } as const
        return (await task.listener.approve(request, signal)) ? 'allowed-once' : 'rejected'
      },
      first,
    ),
  ]
}
