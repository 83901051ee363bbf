/** A task in words, for the list and for the conversation alike. */
import { titleOfQuestion } from '../../../../machines/input.ts'
import type { TaskFilter, TaskRow } from '../../../operator/api.ts'
import { translateCause } from '../causes.ts'
import type { Translate } from '../locales/en.ts'

export const DOORS = ['a2a', 'hub', 'operator'] as const

export function titleOf(t: Translate, { title }: TaskRow): string {
  return title.trim() || t('task.untitled')
}

export function callerOf(t: Translate, { caller }: TaskRow): string {
  const name = [t(`door.${caller.door}`), caller.id, caller.tenant].filter(Boolean).join(' · ')
  return caller.agent ? `${name} → ${caller.agent}` : name
}

/** In a caller's name that was copied from the list, replaces the door's label with the name that the node uses. */
export function withDoorUntranslated(t: Translate, text: string): string {
  const door = DOORS.find((each) => text.startsWith(`${t(`door.${each}`)} · `))
  return door ? door + text.slice(text.indexOf(' · ')) : text
}

/** The inverse of `callerOf`: the filter for a caller whose name was copied from the list. */
export function filterForCaller(t: Translate, text: string): Pick<TaskFilter, 'caller' | 'agent'> {
  const [name = '', agent] = withDoorUntranslated(t, text).split(' → ')
  const [door, id, tenant] = name.split(' · ')
  if (id === undefined || !DOORS.some((each) => each === door)) return { caller: text }
  return { caller: `${door}:${tenant ? `${tenant}/` : ''}${id}`, agent }
}

/** What the task is doing or waiting for, or why it failed. */
export function stepOf(t: Translate, task: TaskRow): string | undefined {
  const { state, tool, question, heldByTaskId, failure } = task
  if (state === 'working') return tool ? t('step.tool', { tool }) : t('step.model')
  if (task.heldByChat) return t('step.heldByChat')
  if (state === 'submitted') return t(heldByTaskId ? 'step.held' : 'step.queued')
  if (question?.kind === 'approval') return t('step.approval', { tool: question.toolName })
  if (question) return question.questions.map((each) => titleOfQuestion(each, question.questions)).join(' ')
  return failure && translateCause(t, failure.message)
}
