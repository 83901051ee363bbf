/** A task in words, for the list and for the conversation alike. */
import type { TaskRow } from '../../../operator/api.ts'
import type { Translate } from '../locales/en.ts'

export function titleOf(t: Translate, { title }: TaskRow): string {
  return title.trim() || t('task.untitled')
}

export function callerOf(t: Translate, { caller }: TaskRow): string {
  const name = [t(`door.${caller.door}`), caller.id, caller.tenant].filter(Boolean).join(' · ')
  return caller.agent ? `${name} → ${caller.agent}` : name
}

/** What the task is doing or waiting for, or why it failed. */
export function stepOf(t: Translate, task: TaskRow): string | undefined {
  const { state, tool, question, heldByTaskId, failure } = task
  if (state === 'working') return tool ? t('step.tool', { tool }) : t('step.model')
  if (state === 'submitted') return t(heldByTaskId ? 'step.held' : 'step.queued')
  if (question?.kind === 'approval') return t('step.approval', { tool: question.toolName })
  return question?.questions[0]?.question ?? failure?.message
}
