/** Ids that are all strings, but must never stand in for one another. Each is branded where it enters the node. */

declare const brand: unique symbol
type Branded<Name extends string> = string & { readonly [brand]: Name }

/** The node's own id for a task. The id that a hub caller chooses is an alias, and a plain string. */
export type TaskId = Branded<'TaskId'>
/** The key under which a conversation is stored: a hash of its owner and its `contextId`. */
export type ConversationKey = Branded<'ConversationKey'>
/** The id of a dsh session. */
export type SessionId = Branded<'SessionId'>

export const TaskId = (id: string) => id as TaskId
export const ConversationKey = (key: string) => key as ConversationKey
export const SessionId = (id: string) => id as SessionId
