/** A task in words, for the list and for the conversation alike. */
import type { TaskFilter, TaskRow } from '../../../operator/api.ts'
import type { Translate } from '../locales/en.ts'

export const DOORS = ['a2a', 'hub', 'operator'] as const

export function titleOf(t: Translate, { title }: TaskRow): string {
  return title.trim() || t('task.untitled')
}

export function callerOf(t: Translate, { caller }: TaskRow): string {
  const name = [t(`door.${caller.door}`), caller.id, caller.tenant].filter(Boolean).join(' · ')
  return caller.agent ? `${name} → ${caller.agent}` : name
}

/** The inverse of `callerOf`: the filter for a caller whose name was copied from the list. */
export function filterForCaller(t: Translate, text: string): Pick<TaskFilter, 'caller' | 'agent'> | undefined {
  const [name = '', agent] = text.split(' → ')
  const [label, id, tenant] = name.split(' · ')
  const door = DOORS.find((each) => t(`door.${each}`) === label)
  if (!door || id === undefined) return undefined
  return { caller: `${door}:${tenant ? `${tenant}/` : ''}${id}`, agent }
}

/** What the task is doing or waiting for, or why it failed. */
export function stepOf(t: Translate, task: TaskRow): string | undefined {
  const { state, tool, question, heldByTaskId, failure } = task
  if (state === 'working') return tool ? t('step.tool', { tool }) : t('step.model')
  if (state === 'submitted') return t(heldByTaskId ? 'step.held' : 'step.queued')
  if (question?.kind === 'approval') return t('step.approval', { tool: question.toolName })
  return question?.questions[0]?.question ?? failure?.message
}
