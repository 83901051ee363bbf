/** What an erasure asks of the session logs that replicas keep in the database. `sessions.ts` has their tables. */
import type { ConversationKey } from '../../../machines/ids.ts'
import type { Database, Statement } from '../database.ts'

/** Sessions are searched in batches, because each statement must end within the statement timeout, however much is stored. */
const SESSIONS_AT_ONCE = 200

export interface SessionLink {
  readonly id: string
  readonly parentSession?: string
  readonly cwd?: string
}

export interface SessionSearch {
  /** The parent and the directory of every session. */
  links(): Promise<SessionLink[]>
  /** The session's events as JSON, in no order. */
  textOf(id: string): Promise<string>
  /** Whether any of these sessions has the text. */
  mention(ids: readonly string[], text: string): Promise<boolean>
}

export interface SharedSessionSearch extends SessionSearch {
  /** The conversation that the session belongs to. A person's own session has none. */
  conversationOf(id: string): Promise<ConversationKey | undefined>
}

const statement = <Row>(sql: string, ...parameters: unknown[]): Statement<Row> => ({ sql, parameters })

export const sessionRemoval = [
  ({ id }: { id: string }) => statement('delete from sessions where id = $1', id),
  ({ id }: { id: string }) => statement('delete from session_batches where session = $1', id),
]

export function sharedSessionSearch({ read }: Pick<Database, 'read'>): SharedSessionSearch {
  return {
    async conversationOf(id) {
      const sql = 'select conversation from sessions where id = $1 and conversation is not null'
      return (await read(statement<{ conversation: ConversationKey }>(sql, id)))[0]?.conversation
    },
    async links() {
      const rows = await read(statement<{ header: string }>('select header from sessions'))
      return rows.map(({ header }) => JSON.parse(header) as SessionLink)
    },
    async textOf(id) {
      const rows = await read(
        statement<{ events: string }>('select events from session_batches where session = $1', id),
      )
      return rows.map(({ events }) => events).join('\n')
    },
    async mention(ids, text) {
      const sql = 'select 1 from session_batches where session = any($1) and strpos(events, $2) > 0 limit 1'
      for (let start = 0; start < ids.length; start += SESSIONS_AT_ONCE) {
        const found = await read(statement(sql, ids.slice(start, start + SESSIONS_AT_ONCE), text))
        if (found.length > 0) return true
      }
      return false
    },
  }
}
