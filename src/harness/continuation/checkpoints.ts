/**
 * Finds the moments at which a run could be dropped and continued with no harm: its session is on disk, and
 * nothing that may have side effects is under way. There is one before each model call and each such tool call.
 */
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import type { TurnListener } from '../../runtime/ports/agents.ts'
import { isHarmless } from './harmless.ts'

export interface CheckpointOptions {
  readonly listener: TurnListener
  /** Resolves to the session's length once it is on disk. If it cannot be stored, the run is ended instead. */
  flush(): Promise<number | undefined>
  /** The tool that started work which goes on by itself, or whose result the agent has yet to read. */
  backgroundTool(): string | undefined
  /** The background tool that the journal has for the task as the run begins. */
  readonly storedBackgroundTool: string | undefined
}

export class Checkpoints {
  readonly #options: CheckpointOptions
  /** The agent's own calls that have no result yet. A call that `run_code` makes counts as part of that one. */
  readonly #openCalls = new Map<string, { readonly seq: number; readonly isHarmless: boolean }>()
  #storedBackgroundTool: string | undefined
  #hasNewResults = false

  constructor(options: CheckpointOptions) {
    this.#options = options
    this.#storedBackgroundTool = options.storedBackgroundTool
  }

  record(event: SessionEvent): void {
    if (event.type === 'tool/call')
      this.#openCalls.set(event.data.callId, { seq: event.seq, isHarmless: isHarmless(event.data) })
    if (event.type === 'tool/result' && this.#openCalls.delete(event.data.message.source.callId))
      this.#hasNewResults = true
  }

  async beforeModelCall(): Promise<void> {
    const { listener } = this.#options
    const backgroundTool = this.#options.backgroundTool()
    const length = await this.#options.flush()
    if (length === undefined) return
    if (this.#hasNewResults) listener.finishStep(length)
    this.#hasNewResults = false
    await this.#storeBackground(backgroundTool)
    await (this.#mayPause() ? listener.checkpoint() : listener.giveWay())
  }

  async beforeToolCall(callId: string): Promise<void> {
    if (this.#openCalls.get(callId)?.isHarmless) return
    const seq = await this.hold(callId)
    if (seq !== undefined && this.#mayPause(callId)) await this.#options.listener.checkpoint(seq)
  }

  /** If the call has left work running, the journal must know before the call's result reaches the session's log. */
  async afterToolCall(): Promise<void> {
    await this.#storeBackground(this.#storedBackgroundTool ?? this.#options.backgroundTool())
  }

  /**
   * Stores the session. Resolves to the call's place in it, if the run could be dropped while this call waits.
   * As at a question, a background command does not stand in the way: it ends if the agent does.
   */
  async hold(callId: string | undefined): Promise<number | undefined> {
    const call = this.#openCalls.get(callId ?? '')
    if (!call || (await this.#options.flush()) === undefined) return undefined
    return this.#isQuietButForCommands(callId) ? call.seq : undefined
  }

  /** Whether nothing with side effects is under way, apart from the given call. */
  isQuiet(exceptCallId?: string): boolean {
    return this.#storedBackgroundTool === undefined && this.#othersAreHarmless(exceptCallId)
  }

  #mayPause(exceptCallId?: string): boolean {
    return this.#options.listener.isDrainOverdue()
      ? this.#isQuietButForCommands(exceptCallId)
      : this.isQuiet(exceptCallId)
  }

  #isQuietButForCommands(exceptCallId: string | undefined): boolean {
    const hasSubagent = [this.#storedBackgroundTool, this.#options.backgroundTool()].includes('subagent')
    return !hasSubagent && this.#othersAreHarmless(exceptCallId)
  }

  #othersAreHarmless(exceptCallId: string | undefined): boolean {
    return this.#openCalls.entries().every(([id, call]) => call.isHarmless || id === exceptCallId)
  }

  async #storeBackground(toolName: string | undefined): Promise<void> {
    if (toolName === this.#storedBackgroundTool) return
    this.#storedBackgroundTool = toolName
    await this.#options.listener.background(toolName)
  }
}
