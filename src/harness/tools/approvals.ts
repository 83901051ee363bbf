/** Puts the approvals of a task's turns to its caller, and leaves those of a person's turns to the UI. */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { nanoid } from 'nanoid'
import type { Json } from '../../../machines/vocabulary.ts'
import { reminder } from '../continuation/notice.ts'
import { isAttended, taskOf } from '../current-task.ts'
import { wordPostponement, wordRefusal } from './refusal.ts'

export function routeApprovals({ ctx }: Agent): (() => void)[] {
  // A request names its call but lacks the arguments, which are what a caller has to judge.
  const calls = new Map<string | undefined, { readonly arguments: Json; refusal?: string }>()
  // These listeners come first, because the UI's would handle the events and not pass them on.
  const first = { prepend: true }
  return [
    ctx.on(
      'tools/pre-execute',
      (exec, next) => {
        calls.set(exec.callId, { arguments: exec.arguments as Json })
        return next()
      },
      first,
    ),
    // dsh tells the model only that the call was rejected, so the caller's words are added.
    ctx.on('tools/post-execute', async (exec, result, next) => {
      const text = calls.get(exec.callId)?.refusal
      if (!text || !result.isError) return next()
      return { kind: 'accept', content: [...result.content, { type: 'text', text: `\n${text}` }] }
    }),
    ctx.on('tools/result', (exec) => void calls.delete(exec.callId)),
    ctx.on(
      'approval/request',
      async ({ agent, toolName, callId, reason, signal }, next) => {
        if (isAttended(agent)) return next()
        const task = taskOf(agent)
        if (task?.prompt.caller.access !== 'full') return 'rejected'
        if (task.replay?.isGranted(callId)) {
          task.replay.spendGrant()
          return 'allowed-once'
        }
        const call = calls.get(callId)
        const request = {
          kind: 'approval',
          id: nanoid(),
          toolName,
          reason,
          arguments: call?.arguments,
        } as const
        const callSeq = await task.checkpoints.hold(callId)
        const { granted, words, isPostponed } = await task.listener.approve(request, { signal, callSeq })
        if (isPostponed) {
          // The turn can pause only once its subagents are done. Until then the model would just ask again.
          await task.waitForSubagents()
          agent.inject(reminder([wordPostponement(toolName)]))
        }
        if (call && words) call.refusal = wordRefusal(toolName, words)
        return granted ? 'allowed-once' : 'rejected'
      },
      first,
    ),
  ]
}
