/** The events of a simulated run, which the checkers judge, and the moves that cause them. */
import type { Recorded } from '../../../machines/facts.ts'
import type { TurnOutcome } from '../../../machines/turn.ts'
import { textOf, type Message } from '../../../machines/vocabulary.ts'
import type { PeerHappening } from '../peers/events.ts'
import type { Prompt } from '../../../src/runtime/ports/agents.ts'
import type { WebhookHappening } from '../webhooks/events.ts'

/**
 * An event without its time. Names are short: conversation `a` has the tasks `a1` and `a2`, whose first messages have
 * those ids too. `a1-yes1` is an answer to `a1`.
 */
export type Happening =
  | { type: 'node'; node: string; change: 'started' | 'unloading' | 'stopped' | 'crashed' }
  | { type: 'drain'; node: string; change: 'began' | 'finished' | 'cancelled' }
  | { type: 'limitChanged' }
  | { type: 'timePassed'; ms: number }
  | { type: 'clockJumped'; ms: number }
  | { type: 'logged'; message: string; error?: string }
  | { type: 'machine'; conversation: string; task: string; agent: string }
  // Callers
  | { type: 'sent'; message: string; task: string; node: string; mayAnswer?: string }
  | { type: 'acknowledged'; message: string; task: string }
  | { type: 'refused'; message: string; reason: string }
  | { type: 'cancelSent'; task: string }
  | { type: 'cancelConfirmed'; task: string }
  | { type: 'resetSent'; conversation: string }
  | { type: 'eraseSent' | 'eraseConfirmed'; conversation: string }
  | { type: 'subscribed'; subscriber: string; task: string; lastEventId?: number }
  | { type: 'heard'; subscriber: string; seq: number; state: string; answer: string }
  | { type: 'streamEnded'; subscriber: string; error?: string }
  // The hub
  | { type: 'pushed'; message: string; task: string }
  | {
      type: 'reported'
      task: string
      kind: string
      id: string
      state?: string
      answer?: string
      isRegistered: boolean
    }
  | { type: 'linkDropped'; unanswered: number }
  | WebhookHappening
  // A peer
  | PeerHappening
  // The store
  | { type: 'stored'; conversation: string; key: string; task?: string; fact: Recorded }
  | { type: 'storeFailed'; operation: string; tookEffect: boolean }
  | { type: 'storeBroke' | 'storeRepaired'; node: string }
  | { type: 'outcomeLost'; operation: string }
  // Replicas
  | { type: 'replica'; node: string; change: 'frozen' | 'cut off' | 'back' }
  | { type: 'claimed'; node: string; key: string }
  | { type: 'posted'; node: string; body: string }
  // dsh
  | { type: 'sessionsRemoved'; node: string; sessions: readonly string[] }
  | ({ type: 'opening'; session: string; historyLength: number | null } & OnHandle)
  | ({ type: 'openFailed'; isTemporary?: boolean } & OnHandle)
  | ({ type: 'opened' | 'lost' | 'disposing' | 'disposed' } & OnHandle)
  | ({ type: 'flushed' | 'stepStored'; length: number } & OnHandle)
  | ({ type: 'flushFailed'; isTemporary?: boolean } & OnHandle)
  | ({
      type: 'prompted'
      message: string
      answers?: string
      promptId: string
      continuation?: Prompt['continuation']
    } & InTurn)
  | ({ type: 'stopAsked' | 'peerCalled' | 'peerReturned' | 'stepReached' | 'stepPassed' } & InTurn)
  | ({ type: 'chatReached' | 'chatPassed' } & InTurn)
  | ({ type: 'approvalAsked' | 'approvalWithdrawn'; request: string } & InTurn)
  | ({
      type: 'approvalDecided'
      request: string
      granted: boolean
      isPostponed?: true
      callSeq?: number
    } & InTurn)
  | ({ type: 'checkpointReached' | 'checkpointPassed'; callSeq?: number } & InTurn)
  | ({ type: 'tokensSpent'; tokens: number } & InTurn)
  | ({ type: 'turnEnded'; kind: TurnOutcome['kind']; answer: string } & InTurn)

interface OnHandle {
  node: string
  conversation: string
  /** The agent's number. Agents are numbered from 1 in the order in which they are opened. */
  handle: number
}

type InTurn = OnHandle & { task: string }

/** `at` is on the monotonic clock. */
export type Event = Happening & { at: number }

export type Note = (happening: Happening) => void

/** Something that could happen next, such as a send or a crash. A schedule is a list of moves, by name. */
export interface Move {
  name: string
  /** How likely a random schedule is to pick this move. */
  weight: number
  /** The kind of fault that this move is. Each schedule allows only some kinds, or they would drown each other out. */
  trouble?: Trouble
  make(): unknown
}

export const TROUBLES = [
  'crash',
  'unload',
  'drain',
  'store',
  'agent',
  'clock',
  'cancel',
  'reset',
  'erase',
  'link',
  'limit',
] as const
export type Trouble = (typeof TROUBLES)[number]

/** A message's name in a run. A hub dispatch has no message id, so it is named by its text. */
export const nameOfMessage = (message: Message) =>
  message.messageId.startsWith('dispatch:') ? textOf(message).replace('no, ', '') : message.messageId

export const conversationOf = (task: string) => (task.startsWith('n') ? task : task[0]!)

/** What a message says, by the end of its name. `a2yes-no1` is a no to the task that the message `a2yes` opened. */
export const replyIn = (message = '') => /(yes|no|maybe)\d*$/.exec(message)?.[1]
