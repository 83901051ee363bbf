/** Where each dsh session's conversation with each peer stands. */
import type { PeerConversation } from '../../machines/peer-conversation.ts'
import { prepare, type Database } from './database.ts'
import type { GroupCommit } from './group-commit.ts'

export interface PeerConversationKey {
  readonly sessionId: string
  readonly peer: string
}

export interface PeerConversationStore {
  /** A conversation that has not begun is empty. */
  get(key: PeerConversationKey): Promise<PeerConversation>
  /** Resolves once the conversation is on disk. */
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
