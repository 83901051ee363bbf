/** Where each dsh session's conversation with each peer stands. */
import { prepare, type Database } from './database.ts'
import type { GroupCommit } from './group-commit.ts'

export interface PeerConversation {
  /** The peer's id for it. Once known, it is never replaced. */
  readonly contextId?: string
  /** What the peer has asked. The session's next message answers it. */
  readonly question?: { readonly taskId: string; readonly id?: string }
  /** The message whose outcome has yet to arrive. It is stored before it is sent. */
  readonly sent?: SentMessage
  /** The task of this node that spoke last, if a task did. */
  readonly localTaskId?: string
}

export interface SentMessage {
  readonly messageId: string
  readonly text: string
  readonly hops: number
  /** The peer's task, once the peer is known to have taken the message. */
  readonly taskId?: string
}

export interface PeerConversationKey {
  readonly sessionId: string
  readonly peer: string
}

export interface PeerConversationStore {
  /** One that has not begun is empty. */
  get(key: PeerConversationKey): Promise<PeerConversation>
  /** Resolves once it is on disk. */
  put(key: PeerConversationKey, conversation: PeerConversation): Promise<void>
}

export function peerConversationStore(database: Database, writer: GroupCommit): PeerConversationStore {
  const get = prepare(({ sessionId, peer }: PeerConversationKey) =>
    database.build
      .selectFrom('peer_conversations')
      .select('body')
      .where((where) => where.and({ session_id: sessionId, peer })),
  )
  const put = prepare(({ sessionId, peer, body }: PeerConversationKey & { body: string }) =>
    database.build
      .insertInto('peer_conversations')
      .values({ session_id: sessionId, peer, body })
      .onConflict((conflict) => conflict.columns(['session_id', 'peer']).doUpdateSet({ body })),
  )
  return {
    async get(key) {
      const [row] = await database.read(get(key))
      return row ? (JSON.parse(row.body) as PeerConversation) : {}
    },
    async put(key, conversation) {
      await writer.write([put({ ...key, body: JSON.stringify(conversation) })])
    },
  }
}
