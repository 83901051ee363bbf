import { TaskId } from '../../../machines/ids.ts'
import type { Task } from '../../../machines/task.ts'
import { ownerOf, type Caller } from '../../../machines/vocabulary.ts'
import { checkId } from '../../runtime/identity.ts'
import type { Node } from '../../runtime/node.ts'
import { Fault, invalid } from './fault.ts'

/** Every operation on a task starts here. Another caller's task is reported as not found. */
export async function findTask(node: Node, caller: Caller, taskId: string, remedy?: string): Promise<Task> {
  if (!taskId) throw invalid("the task's id is required")
  checkId("a task's id", taskId)
  const task = await node.tasks.get(TaskId(taskId), ownerOf(caller))
  if (!task) throw new Fault('TASK_NOT_FOUND', remedy ? `task not found. ${remedy}` : 'task not found')
  return task
}
