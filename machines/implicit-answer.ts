/**
 * Most clients answer a request for input without naming its task. This decides whether a message is such an
 * answer.
 */
import type { Conversation } from './conversation.ts'
import type { TaskId } from './ids.ts'
import type { Message } from './vocabulary.ts'

/** A blocking or streaming send always counts as the answer. Any other counts only if it references the task. */
export type MayAnswer = 'always' | 'ifReferenced'

/** The waiting task that the message answers, if there is one. */
export function answeredBy(
  { tasks: [task] }: Conversation,
  { message, mayAnswer }: { readonly message: Message; readonly mayAnswer?: MayAnswer },
): TaskId | undefined {
  if (!mayAnswer || task?.parkedAt === undefined) return undefined
  return mayAnswer === 'always' || message.referenceTaskIds?.includes(task.id) ? task.id : undefined
}
