/** Serves the panel's view of one task. */
import { Refusal } from '../../../machines/refusal.ts'
import type { Clock } from '../../common/clock.ts'
import { wholeArtifact, wholeMessage } from '../../runtime/whole-task.ts'
import { fileOf, type PartFile } from '../artifact-files.ts'
import type { Core } from '../core.ts'
import * as requests from '../requests.ts'
import { findTask, noSuchTask, taskRows } from '../task-views.ts'
import { readConversation } from '../timeline.ts'
import type { Inspection, PartAddress } from './api.ts'
import { readFactPage } from './fact-pages.ts'

export interface Inspector extends Inspection {
  /** Reads a stored file's bytes only when they are pulled. */
  file(address: PartAddress): Promise<PartFile>
}

export function createInspector(core: Core, clock: Clock, isReplica: boolean): Inspector {
  return {
    async taskRow(request) {
      const task = await findTask(core.journal, requests.taskRequest(request).taskId)
      const [row] = await taskRows(core.journal, [task], clock.now())
      return row!
    },
    async taskFacts(request) {
      const { taskId, afterSeq } = requests.factsRequest(request)
      const { tasks } = core.journal
      // An erased task has no new facts either, and its reader must learn that it is gone.
      if ((await tasks.facts(taskId, 0, 1))[0]?.type !== 'taskAccepted') throw noSuchTask(taskId)
      return readFactPage(tasks, taskId, afterSeq)
    },
    async conversation(request) {
      const { conversationKey, cursor } = requests.timelineRequest(request)
      const conversation = await readConversation(core, conversationKey, clock.now(), cursor)
      return { ...conversation, mayBeElsewhere: isReplica && !core.snapshot(conversationKey) }
    },
    async waitingRequest(request) {
      const [task] = (await core.conversationIn(requests.sessionRequest(request).sessionId))?.tasks ?? []
      return task?.parkedAt !== undefined && task.request ? { taskId: task.id, request: task.request } : null
    },
    supervisor: async () => core.supervisorState(),
    file: async (address) => readFile(core, address),
  }
}

async function readFile(core: Core, address: PartAddress): Promise<PartFile> {
  const { taskId, seq, index } = requests.partAddress(address)
  const { tasks } = core.journal
  const fact = (await tasks.facts(taskId, seq - 1, 1)).find((found) => found.seq === seq)
  const holder =
    fact?.type === 'artifactPublished'
      ? await wholeArtifact(tasks, fact.artifact)
      : fact?.type === 'messageReceived'
        ? { name: 'file', ...(await wholeMessage(tasks, fact.message)) }
        : undefined
  const part = holder?.parts[index]
  if (!holder || !part) throw new Refusal('taskNotFound', 'the task has no such file')
  return fileOf(core.tasks, part, holder.name)
}
