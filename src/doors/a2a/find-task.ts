import type { Task } from '../../../machines/task.ts'
import { ownerOf, type Caller } from '../../../machines/vocabulary.ts'
import { checkId } from '../../runtime/identity.ts'
import type { Runtime } from '../../runtime/runtime.ts'
import { Fault, invalid, storageFailed } from './fault.ts'

/** Every operation on a task starts here, where someone else's task looks like a missing one. */
export async function findTask(runtime: Runtime, caller: Caller, taskId: string): Promise<Task> {
  if (!taskId) throw invalid("the task's id is required")
  checkId("a task's id", taskId)
  const task = await runtime.journal.tasks.get(taskId, ownerOf(caller)).catch(storageFailed)
  if (!task) throw new Fault('TASK_NOT_FOUND', 'task not found')
  return task
}
