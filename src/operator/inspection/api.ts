/** What the panel reads in order to show one task in full. Types only, so a browser bundle can import it. */
import type { AnswerWritten, Recorded, TaskFact } from '../../../machines/facts.ts'
import type { InputRequest, Json, Party } from '../../../machines/vocabulary.ts'
import type { QuestionAnswer } from '../../common/answers.ts'
import type { StateValue, TaskRow, Timeline } from '../api.ts'

export interface Inspection {
  /** The question or approval that a task waits on in this dsh session. */
  waitingRequest(request: { sessionId: string }): Promise<WaitingRequest | null>
  taskRow(request: { taskId: string }): Promise<TaskRow>
  /** The task's facts after `afterSeq`, a page at a time. Their content is never shortened. */
  taskFacts(request: { taskId: string; afterSeq?: number }): Promise<FactPage>
  /** A conversation's state and its latest tasks; with `cursor`, the tasks before. */
  conversation(request: { conversationKey: string; cursor?: string }): Promise<ConversationState>
  /** The state of each region of the supervisor machine. */
  supervisor(): Promise<Record<'node' | 'drain' | 'hub', StateValue>>
}

export interface FactPage {
  /** Oldest first. They replace whatever the reader holds after the `afterSeq` that it asked with. */
  readonly facts: readonly ShownFact[]
  /** The `afterSeq` of the next request. It stays ahead of a text that is still being written. */
  readonly nextSeq: number
  readonly hasMore: boolean
}

/** Facts that are sent as they are stored. */
type PlainFact = Extract<
  TaskFact,
  {
    type:
      | 'taskHeld'
      | 'workStarted'
      | 'stepFinished'
      | 'turnPaused'
      | 'turnInterrupted'
      | 'toolCalled'
      | 'toolReturned'
      | 'todosWritten'
      | 'jobsChanged'
      | 'inputRequested'
      | 'inputResolved'
      | 'taskEnded'
  }
>

/** The pieces of a text that follow each other come as one `answerWritten`, with the place and flags of the first. */
export type ShownFact = Recorded<PlainFact | AnswerWritten> | ShownMessage | ShownArtifact

export interface ShownMessage {
  readonly type: 'messageReceived'
  readonly seq: number
  readonly at: number
  readonly messageId: string
  readonly parts: readonly ShownPart[]
  readonly by?: Party
}

export interface ShownArtifact {
  readonly type: 'artifactPublished'
  readonly seq: number
  readonly at: number
  readonly name: string
  readonly description?: string
  readonly parts: readonly ShownPart[]
}

/** A file comes as its size alone. Data that has the form of answers to questions also comes as those. */
export type ShownPart = (
  | { readonly text: string }
  | { readonly url: string }
  | { readonly data: Json; readonly answers?: readonly QuestionAnswer[] }
  | { readonly bytes: number }
) & { readonly filename?: string; readonly mediaType?: string }

/** One part of the message or artifact that the fact at `seq` holds. */
export interface PartAddress {
  readonly taskId: string
  readonly seq: number
  readonly index: number
}

export interface WaitingRequest {
  readonly taskId: string
  readonly request: InputRequest
}

export interface ConversationState {
  readonly machine: Timeline['machine']
  /** Another replica may hold it. `machine.task` then comes from the journal, and its agent's state is not known. */
  readonly mayBeElsewhere: boolean
  /** The task at the head of the queue, which is the one that `machine.task` is about. */
  readonly currentTaskId?: string
  /** Newest status first. */
  readonly tasks: readonly TaskRow[]
  readonly next?: string
}
