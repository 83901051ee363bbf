/** Copies a file that an agent publishes into the journal, where it outlasts the workspace. */
import type { TaskId } from '../../../machines/ids.ts'
import { principalOf, type BlobRef, type Caller } from '../../../machines/vocabulary.ts'
import { describeError } from '../../common/errors.ts'
import type { FileCopy } from '../ports/agents.ts'
import type { Services } from '../services.ts'

class OverQuota extends Error {
  constructor(limit: number) {
    super(
      `QUOTA_EXCEEDED: the large files of this caller's stored tasks may take ${limit} bytes in all. ` +
        'They go when their tasks do, or the operator can raise limits.maxWorkspaceBytesPerCaller.',
    )
  }
}

/** Stores the file as a blob of the task. Any error that it throws is safe to show to the agent and its caller. */
export async function storeFile(
  { journal, secrets, log }: Services,
  { id: taskId, caller }: { readonly id: TaskId; readonly caller: Caller },
  { content, size, quotaBytes, signal }: FileCopy,
): Promise<BlobRef> {
  const { blobs } = journal()
  const account = principalOf(caller)
  async function assertRoomFor(bytes: number): Promise<void> {
    if (quotaBytes !== undefined && (await blobs.bytesOf(account)) + bytes > quotaBytes)
      throw new OverQuota(quotaBytes)
  }
  async function* checked(): AsyncGenerator<Uint8Array> {
    for await (const chunk of secrets.for(caller).maskStream(content)) {
      signal.throwIfAborted()
      yield chunk
    }
    // The caller's other tasks may have stored files meanwhile.
    await assertRoomFor(0)
  }
  try {
    // Blobs that a crash left half written would count against the caller's quota.
    await blobs.sweep()
    await assertRoomFor(size)
    return await blobs.write(taskId, checked(), account)
  } catch (error) {
    if (error instanceof OverQuota || signal.aborted) throw error
    log.warn('could not store a published file', { taskId, error: describeError(error) })
    throw new Error("the node could not store the file. The node's log has the cause", { cause: error })
  }
}
