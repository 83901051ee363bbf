/**
 * Holds a task's agent before each step and around each tool call, wherever the runtime must have a say first. Model
 * calls are held in `task-model-calls.ts`.
 */
import type { Context } from '@deepseek-ai/cordis'
import { ownTaskOf } from './current-task.ts'

export function holdSteps(ctx: Context): void {
  const first = { prepend: true }
  ctx.on(
    'agent/pre-step',
    async ({ agent }, next) => {
      await ownTaskOf(agent)?.slotRegained
      return next()
    },
    first,
  )
  ctx.on(
    'tools/pre-execute',
    async ({ agent, parent, callId }, next) => {
      const task = ownTaskOf(agent)
      // An approved call is not held back again, so that its yes is never stored apart from it.
      if (task && !parent && !task.replay?.isGranted(callId)) await task.checkpoints.beforeToolCall(callId)
      return next()
    },
    first,
  )
  ctx.on('tools/execute', async ({ agent }, next) => {
    const result = await next()
    await ownTaskOf(agent)?.checkpoints.afterToolCall()
    return result
  })
}
