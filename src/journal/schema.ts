/** The tables. `facts` is the record; `conversations`, `tasks` and `task_totals` only help to find things in it. */
import type { Fact } from '../../machines/facts.ts'
import type { ConversationKey, TaskId } from '../../machines/ids.ts'
import type { TaskState } from '../../machines/vocabulary.ts'

export interface Schema {
  journal: { id: string; format: number }
  facts: {
    /** The fact's task, or its conversation's key if it has none. */
    subject: string
    seq: number
    type: Fact['type']
    /** The journal format that `body` was written in. */
    format: number
    /** JSON, as text: PostgreSQL's jsonb cannot hold a NUL, and an agent's output can. */
    body: string
  }
  conversations: {
    key: ConversationKey
    version: number
    /** The conversation's snapshot, as JSON. */
    summary: string
    /** The time of the conversation's last fact. Format 1 did not store it. */
    active_at: number | null
  }
  /** The conversations whose erasure has begun and is not finished. */
  erasures: { conversation: ConversationKey }
  tasks: {
    id: TaskId
    conversation: ConversationKey
    /** The conversation's owner. */
    owner: string
    context_id: string
    alias: string | null
    state: TaskState
    status_at: number
    open: 0 | 1
  }
  /** How many tasks ended in each state, so that a list's total needs no scan. */
  task_totals: { owner: string; state: TaskState; total: number }
  /** What each caller has used of each agent in a day. Its rows outlast the tasks that they count. */
  daily_usage: {
    /** As JSON, since a hub caller's id may hold any character. */
    principal: string
    /** In UTC, counted from 1970. */
    day: number
    /** Empty for the default agent. */
    agent: string
    tasks: number
    input_tokens: number
    cache_read_tokens: number
    output_tokens: number
    reasoning_tokens: number
  }
  receipts: { key: string; digest: string; task_id: TaskId }
  deliveries: {
    channel: 'hub' | 'push'
    task_id: TaskId
    id: string
    target: string
    sent_seq: number
    done: 0 | 1
  }
  /** `body` is JSON: where the session's conversation with the peer stands. */
  peer_conversations: { session_id: string; peer: string; body: string }
  /** Only a `whole` blob is ever referred to. A `discarded` one is being deleted, a few chunks at a time. */
  blobs: {
    task_id: TaskId
    name: string
    state: 'writing' | 'whole' | 'discarded'
    bytes: number
    /** The account whose quota the blob counts towards. */
    account: string | null
  }
  /** `start` is the chunk's place in its blob, in bytes. */
  blob_chunks: { task_id: TaskId; name: string; start: number; data: Uint8Array }
  /** `body` is JSON: a sample of the files in the session's directory. */
  workspace_files: { session_id: string; body: string }
  /** Has one row in a live journal, and none in a backup. */
  original: { id: 1 }
  /** What the text index holds for each task, as the task was in `state` at `status_at`. It is deleted with its task. */
  search_entries: { number: number; task_id: TaskId; state: TaskState; status_at: number; terms: string }
  /** The tasks that have ended and that the indexer has not reached yet. */
  unindexed_tasks: { ended_at: number; task_id: TaskId }
  /** One row: the range of entry numbers that are taken, and the next task from before format 3 to be indexed. */
  search_progress: { oldest: number; newest: number; next_old_task: TaskId | null }
  /** Written only to prove that writes work. */
  write_probe: { filler: string }
  /** `replicas`, `leases` and `inbox` stay empty on a single node. */
  replicas: { id: string; expires_at: number }
  leases: { subject: string; holder: string; epoch: number }
  inbox: { recipient: string; body: string }
}
