/** Folds a task's facts into the entries of its timeline: a call with its result, a request with its answer. */
import type { Job, Todo, ToolCall } from '../../../../machines/activity.ts'
import type { InputRequest, Party, TerminalState } from '../../../../machines/vocabulary.ts'
import type { ShownArtifact, ShownFact, ShownMessage } from '../../../operator/inspection/api.ts'

interface Placed {
  readonly seq: number
  readonly at: number
}

export interface TextEntry extends Placed {
  readonly type: 'text'
  text: string
  isJson?: boolean
}

export interface RequestEntry extends Placed {
  readonly type: 'request'
  readonly request: InputRequest
  /** The answers to an approval that were neither yes nor no. */
  readonly unclear: ShownMessage[]
  answer?: ShownMessage
  granted?: boolean
  /** `withdrawn`: the agent no longer asks. `ended`: the task ended first. */
  status: 'open' | 'answered' | 'withdrawn' | 'ended'
}

export interface ToolEntry extends Placed, ToolCall {
  readonly type: 'tool'
  /** Absent in a hub caller's task, whose results are not stored. */
  status?: 'open' | 'succeeded' | 'failed' | 'cutOff'
}

export type Step =
  | ToolEntry
  | (Placed & { readonly type: 'todos'; readonly todos: readonly Todo[] })
  | (Placed & { readonly type: 'jobs'; readonly jobs: readonly Job[] })

export type Milestone = Placed &
  (
    | { readonly type: 'started' | 'paused' | 'resumed' | 'interrupted' | 'continued' | 'heldByChat' }
    | { readonly type: 'held'; readonly byTaskId: string }
    | { readonly type: 'ended'; readonly state: TerminalState; readonly by?: Party }
  )

export type Entry =
  | ShownMessage
  | ShownArtifact
  | TextEntry
  | RequestEntry
  | (Placed & { readonly type: 'steps'; readonly steps: Step[] })
  | Milestone

type FactOf<Type> = Extract<ShownFact, { type: Type }>

export function entriesOf(facts: readonly ShownFact[]): Entry[] {
  const fold = new EntryFold()
  for (const fact of facts) fold.add(fact)
  return fold.entries
}

class EntryFold {
  readonly entries: Entry[] = []
  readonly #openCalls = new Map<string | undefined, ToolEntry>()
  readonly #promptIds = new Set<string | undefined>()
  #openRequest: RequestEntry | undefined
  #text: TextEntry | undefined
  /** Whether any other fact has followed the start of that text. */
  #isTextSettled = false

  add(fact: ShownFact): void {
    this.#apply(fact)
    if (fact.type !== 'answerWritten') this.#isTextSettled = true
  }

  #apply(fact: ShownFact): unknown {
    const { seq, at } = fact
    switch (fact.type) {
      case 'messageReceived':
        return this.#openRequest ? (this.#openRequest.answer = fact) : this.entries.push(fact)
      case 'artifactPublished':
        return this.entries.push(fact)
      case 'answerWritten':
        return this.#write(fact)
      case 'toolCalled':
      case 'toolReturned':
        return this.#call(fact)
      case 'todosWritten':
        return this.#step({ type: 'todos', seq, at, todos: fact.todos })
      case 'jobsChanged':
        return this.#step({ type: 'jobs', seq, at, jobs: fact.jobs })
      case 'inputRequested':
        return this.#ask(fact)
      case 'inputResolved':
        return this.#settle(this.#openRequest?.answer ? 'answered' : 'withdrawn', fact.granted)
      case 'taskHeld':
        if (fact.byChat) return this.entries.push({ type: 'heldByChat', seq, at })
        return fact.byTaskId && this.entries.push({ type: 'held', seq, at, byTaskId: fact.byTaskId })
      case 'workStarted':
        return this.#start(fact)
      case 'turnPaused':
        return this.entries.push({ type: 'paused', seq, at })
      case 'turnInterrupted':
        this.#cutOffCalls()
        return this.entries.push({ type: 'interrupted', seq, at })
      case 'taskEnded':
        this.#cutOffCalls()
        this.#settle('ended')
        return this.entries.push({ type: 'ended', seq, at, state: fact.state, by: fact.by })
      case 'stepFinished':
        return undefined
    }
  }

  /**
   * A caller's answer is only the agent's latest text, so each new text replaces the one before. Here the earlier
   * ones stay, unless their model call was tried again, or the turn's closing text corrects them.
   */
  #write({ seq, at, text, replace, last, isJson }: FactOf<'answerWritten'>): void {
    const current = this.#text
    const isCorrection = last && text !== '' && (text === current?.text || current === this.entries.at(-1))
    if (current && !replace) {
      Object.assign(current, { text: current.text + text, isJson })
    } else if (current && (!this.#isTextSettled || isCorrection)) {
      Object.assign(current, { text, isJson })
    } else {
      this.#text = { type: 'text', seq, at, text, isJson }
      this.#isTextSettled = false
      this.entries.push(this.#text)
    }
  }

  #call(fact: FactOf<'toolCalled' | 'toolReturned'>): void {
    const { seq, at, name, callId, summary } = fact
    let call = this.#openCalls.get(callId)
    if (!call) this.#step((call = { type: 'tool', seq, at, name, summary }))
    if (fact.type === 'toolReturned') {
      call.status = fact.succeeded ? 'succeeded' : 'failed'
      this.#openCalls.delete(callId)
    } else if (callId !== undefined) {
      call.status = 'open'
      this.#openCalls.set(callId, call)
    }
  }

  #cutOffCalls(): void {
    for (const call of this.#openCalls.values()) call.status = 'cutOff'
    this.#openCalls.clear()
  }

  /** Steps that follow each other make one entry. An empty text is not shown, so it does not separate them. */
  #step(step: Step): void {
    const last = this.entries.findLast((entry) => entry.type !== 'text' || entry.text.trim() !== '')
    if (last?.type === 'steps') last.steps.push(step)
    else this.entries.push({ type: 'steps', seq: step.seq, at: step.at, steps: [step] })
  }

  #ask({ seq, at, request }: FactOf<'inputRequested'>): void {
    const open = this.#openRequest
    if (open?.answer && open.request.id === request.id) {
      open.unclear.push(open.answer)
      open.answer = undefined
    } else {
      this.#openRequest = { type: 'request', seq, at, request, unclear: [], status: 'open' }
      this.entries.push(this.#openRequest)
    }
  }

  #settle(status: RequestEntry['status'], granted?: boolean): void {
    if (this.#openRequest) Object.assign(this.#openRequest, { status, granted })
    this.#openRequest = undefined
  }

  /** A prompt's id comes a second time when a new turn goes on with its work. */
  #start({ seq, at, promptId }: FactOf<'workStarted'>): void {
    if (this.#promptIds.size === 0) {
      this.entries.push({ type: 'started', seq, at })
    } else if (promptId !== undefined && this.#promptIds.has(promptId)) {
      this.#cutOffCalls()
      this.entries.push({ type: 'continued', seq, at })
    } else if (['paused', 'heldByChat'].includes(this.entries.at(-1)?.type ?? '')) {
      this.entries.push({ type: 'resumed', seq, at })
    }
    this.#promptIds.add(promptId)
  }
}
