/** What the runtime needs of dsh. The harness supplies it, and the race suites simulate it. */
import type { Activity } from '../../../machines/activity.ts'
import type { OpenTask } from '../../../machines/conversation.ts'
import type { TaskId } from '../../../machines/ids.ts'
import type { ApprovalDecision, TurnOutcome } from '../../../machines/turn.ts'
import type {
  ApprovalRequest,
  Artifact,
  Binding,
  BlobRef,
  Caller,
  Failure,
  Json,
  Message,
  QuestionRequest,
  RepositoryChoice,
  TraceContext,
  Usage,
} from '../../../machines/vocabulary.ts'
import type { Lease } from '../../journal/cluster.ts'

/** What a conversation's sessions have left outside the journal. Plain data, so that every replica can be given it. */
export interface Footprint {
  readonly bindings: readonly Binding[]
  /** The bound sessions and all that descend from them, each after its descendants. */
  readonly sessionIds: readonly string[]
  /** Where the sessions ran. */
  readonly directories: readonly string[]
  /** The hashes of the images that no other session refers to. */
  readonly images: readonly string[]
  /**
   * Saved uploads and long tool outputs that can be found only because a session's text names them. Their paths are
   * relative to one of `directories`, or to the temporary directory.
   */
  readonly uploads: readonly string[]
  readonly spills: readonly string[]
}

export interface Eraser {
  /** Finds the footprint, and changes nothing. */
  findFootprint(bindings: readonly Binding[]): Promise<Footprint>
  /**
   * Removes this node's part of the footprint. Session logs go last, so that a retry after a crash finds
   * the rest again.
   */
  removeFootprint(footprint: Footprint): Promise<void>
  /** Removes the directory that a confined caller's conversations share on this node. */
  removeDirectoryOf(caller: Caller): Promise<void>
}

export interface AgentHost extends Eraser {
  /** Throws a `Refusal` unless the settings have this named agent. */
  checkAgent(agent: string): void
  /**
   * Chooses where a caller's new conversation runs. It creates nothing: the message may yet be refused.
   * Throws a `Refusal` for a repository that the caller may not use.
   */
  place(caller: Caller, repository?: RepositoryChoice): Promise<Placement>
  /**
   * Finds the workspace that a caller named by id, title or absolute path. It creates nothing,
   * and throws a `Refusal` for a hint that is unknown or outside the allowed roots.
   */
  locate(workspaceHint: string, agent?: Caller['agent']): Promise<Placement>
  /** Resolves once the session is live and on disk. Rejects with an `AgentError`. */
  open(request: OpenRequest): Promise<Agent>
}

export type Placement = Pick<Binding, 'cwd' | 'presetId'>

export interface OpenRequest {
  readonly binding: Binding
  readonly caller: Caller
  /** The title for the session, if it has to be created. */
  readonly title: string
  /**
   * `null`: the session was never prompted, so resume it if it is on disk and create it if not.
   * A number: it must be on disk, and no shorter than this result of an earlier `flush`.
   */
  readonly historyLength: number | null
  /** An earlier agent was lost in mid-turn, so commands that it started may still be running. */
  readonly wasInterrupted: boolean
  /** On a replica, every write to the session must show the conversation's lease. */
  readonly lease?: Lease
  /** To be called if the host takes the agent away between turns. */
  readonly onLost: () => void
}

/** One live session. The runtime runs one turn at a time on it, and disposes it exactly once. */
export interface Agent {
  /** Roughly what the session takes on the heap. */
  readonly sessionBytes: number
  /** Resolves when the turn, its subagents and the turns their results start have settled. Never rejects. */
  run(prompt: Prompt, turn: TurnListener): Promise<TurnResult>
  /** Makes the running turn end soon. */
  stop(): void
  /** Resolves to the session's length once all of it is on disk. */
  flush(): Promise<number>
  /** Closes the agent, ending any running turn. An agent that dsh's UI had opened is handed back to the UI instead. */
  dispose(): Promise<void>
}

/** An agent keeps its latest prompt for as long as it lives, so a prompt holds nothing large. */
export interface Prompt {
  /** The id that the prompt has in the session. */
  readonly id: string
  readonly taskId: TaskId
  readonly caller: Caller
  /** Hands the message over, and lets go of it. It can be called once. */
  takeMessage(): Message
  /** How often the work has been handed from agent to agent before it came here. */
  readonly delegationHops?: number
  /** The task's span, if it is traced. */
  readonly trace?: TraceContext
  /** The request that the message answers, if it is not the task's opening message. */
  readonly answers?: QuestionRequest
  /** The artifacts that the task published in its earlier turns, and their size as JSON. */
  readonly published?: { readonly artifactIds: readonly string[]; readonly bytes: number }
  /**
   * An earlier turn was given this prompt and did not finish. The agent goes on from what its session shows.
   * The message is then the task's latest, which may be the answer to an approval.
   */
  readonly continuation?: Pick<OpenTask, 'heldCall' | 'backgroundTool' | 'interruptions'>
  /** The caller wants JSON. Then no text is streamed, and the turn completes only with an answer that has passed. */
  readonly output?: ExpectedOutput
}

export interface ExpectedOutput {
  readonly schema: Json
  check(value: Json): Promise<Verdict>
}

/** The answer as it is to be given, or what is wrong with it. */
export type Verdict = { readonly json: string } | { readonly problems: readonly string[] }

export interface FileCopy {
  readonly content: AsyncIterable<Buffer>
  readonly size: number
  /** What all of the caller's stored files may take, if it has a quota. */
  readonly quotaBytes: number | undefined
  readonly signal: AbortSignal
}

export type TurnResult = TurnOutcome & {
  /** The last assistant message, or as much of it as there is. It overrides whatever was streamed. */
  readonly answer: string
  readonly isJson?: true
}

export interface TurnListener {
  text(delta: string): void
  /** Drops the text so far: a model call is being retried, or a later assistant message begins. */
  restartText(): void
  progress(progress: Progress): void
  /**
   * Reports a tool call, a to-do list or the running jobs. Unlike progress, this is stored, and shown to the caller.
   */
  activity(activity: Activity): void
  /** Resolves once the artifact is stored, or the turn is over. */
  publish(artifact: Artifact): Promise<void>
  /** Keeps a masked copy of a file for as long as the task is kept, for an artifact to refer to. */
  store(file: FileCopy): Promise<BlobRef>
  /** To be awaited before each model call. With an outcome, the call must not be made, and the turn ends that way. */
  checkBudget(): Promise<TurnOutcome | undefined>
  /** Records the tokens of one model call, also after the turn has ended. */
  spend(usage: Usage): void
  /** A model call and its tools have finished, and the session is on disk up to this length. */
  finishStep(historyLength: number): void
  /** Resolves once it is stored that this tool has left work running, or that no such work is left. */
  background(toolName: string | undefined): Promise<void>
  /**
   * The session is on disk and nothing with side effects is under way, so the turn may be held here, or dropped.
   * `callSeq` is the place in the session of the tool call that comes next. Resolves when the turn may go on, or is over.
   */
  checkpoint(callSeq?: number): Promise<void>
  /** A drain has waited long enough for background commands, so they no longer stand in the way of a checkpoint. */
  isDrainOverdue(): boolean
  /**
   * To be awaited before a model call that is not a checkpoint. If another caller is owed the task's slot, the task
   * gives it up, and this resolves once it has one again.
   */
  giveWay(): Promise<void>
  /**
   * Charges the caller for the time that work on this many bytes has taken from other callers. Before the next model
   * call, `checkpoint` or `giveWay` waits until they have had that time.
   */
  charge(bytes: number): void
  /** The same wait, inside a step. It ends early if another caller is owed the slot. */
  keepPace(): Promise<void>
  /**
   * Parks the task until its caller decides. Requests made side by side are put one after another.
   * Refused once `signal` aborts or the turn is stopped. With `callSeq`, the wait is also a checkpoint.
   */
  approve(request: ApprovalRequest, options?: ApprovalOptions): Promise<ApprovalDecision>
  /**
   * Lends the task's slot out while it waits for another agent, which may need that very slot.
   * `isQuiet`: nothing with side effects is under way meanwhile, so the wait is also a checkpoint.
   */
  withoutSlot<Result>(wait: () => Promise<Result>, isQuiet: boolean): Promise<Result>
  /**
   * Gives up the task's slot and stops its clock, because its next message is queued behind a turn that a person began
   * in dsh's chat. Resolves once `chatEnded` has, and the task has a slot again. `isQuiet` is as for `withoutSlot`.
   */
  waitForChat(chatEnded: Promise<void>, isQuiet: boolean): Promise<void>
}

export interface ApprovalOptions {
  readonly signal?: AbortSignal
  readonly callSeq?: number
}

/** A step of a running turn. It carries no prompt, tool argument or tool output. */
export type Progress =
  | { readonly type: 'turn/start'; readonly turn: number }
  | { readonly type: 'turn/end'; readonly turn: number; readonly reason: string }
  | { readonly type: 'step/start' | 'step/end'; readonly turn: number; readonly step: number }
  | {
      readonly type: 'tool/call'
      readonly turn: number
      readonly step: number
      readonly callId: string
      readonly name: string
    }
  | {
      readonly type: 'tool/result'
      readonly turn: number
      readonly step: number
      readonly error: boolean
      /** dsh's code for the failure, where it has one. */
      readonly errorCode: string | null
    }
  | { readonly type: 'agent/status'; readonly status: string }

/** An agent could not be opened. `failure` goes to the caller; `cause` goes to the log alone. */
export class AgentError extends Error {
  readonly failure: Failure
  /** The cause is likely to pass by itself, as a lack of file descriptors or a lost connection does. */
  readonly isTemporary: boolean

  constructor(failure: Failure, options?: ErrorOptions & { isTemporary?: boolean }) {
    super(failure.message, options)
    this.failure = failure
    this.isTemporary = options?.isTemporary ?? false
  }
}
