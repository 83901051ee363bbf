/** Reads from a session's log how far the agent got with a prompt. */
import {
  TOOL_NOT_STARTED,
  TOOL_OUTCOME_UNKNOWN,
  type SessionEvent,
  type TurnEndReason,
} from '@deepseek-ai/dsh-session'
import { TOOL_ABORTED, TOOL_ABORTED_BEFORE_DISPATCH } from '@deepseek-ai/dsh-tools'
import { textIn } from '../transcript.ts'
import type { CallOf } from './harmless.ts'
import { isNotice } from './notice.ts'
import { toolResultOf } from '../compat/events.ts'

export interface LoggedCall extends CallOf {
  readonly id: string
  /** The place in the session's log at which the call started. */
  seq?: number
  resultSeq?: number
  fate: 'notRun' | 'unknown' | 'failed' | 'succeeded'
}

export interface WorkSoFar {
  /** The calls of each whole reply of the model, oldest first. */
  readonly steps: LoggedCall[][]
  /** The last text that the model finished. */
  answer: string
  /** How the latest turn ended. */
  end?: TurnEndReason
  /** An earlier continuation has already told the agent what became of the last step. */
  wasExplained: boolean
}

const FATES: Readonly<Record<string, LoggedCall['fate']>> = {
  [TOOL_NOT_STARTED]: 'notRun',
  [TOOL_ABORTED_BEFORE_DISPATCH]: 'notRun',
  [TOOL_OUTCOME_UNKNOWN]: 'unknown',
  [TOOL_ABORTED]: 'unknown',
}

/** Whether a call's result says only that its turn ended first. */
export function wasCutOff({ error }: { readonly error?: { readonly code: string } }): boolean {
  return Object.hasOwn(FATES, error?.code ?? '')
}

/**
 * Returns `undefined` if the prompt never reached the session, so nothing was done for it. `heldSeq` names the call that
 * the journal knows to have been held back, which the log cannot tell from one that ran.
 */
export function readWork(
  events: readonly SessionEvent[],
  promptId: string,
  heldSeq?: number,
): WorkSoFar | undefined {
  const start = events.findLastIndex((event) => event.type === 'user/message' && event.data.id === promptId)
  if (start < 0) return undefined
  const work: WorkSoFar = { steps: [], answer: '', wasExplained: false }
  for (const turn of turnsIn(events.slice(start + 1))) readTurn(work, turn, heldSeq)
  return work
}

/** Splits the events into turns, and leaves out those that a person started. The first turn is the prompt's own. */
function turnsIn(events: readonly SessionEvent[]): SessionEvent[][] {
  const turns: SessionEvent[][] = [[]]
  for (const event of events) {
    if (event.type === 'turn/start') turns.push([])
    turns.at(-1)?.push(event)
  }
  const isPersons = (turn: SessionEvent[]) =>
    turn.find((event) => event.type === 'user/message')?.data.source.kind === 'user'
  return turns.filter((turn, index) => index === 0 || !isPersons(turn))
}

function readTurn(work: WorkSoFar, turn: readonly SessionEvent[], heldSeq?: number): void {
  /** The calls of the step that was open last. */
  let calls: LoggedCall[] = []
  work.end = undefined
  for (const event of turn) {
    if (event.type === 'step/start') calls = []
    if (event.type === 'user/message' && isNotice(event.data)) work.wasExplained = true
    if (event.type === 'assistant/message' && !event.data.interrupted) {
      const { content } = event.data.message
      calls = content
        .filter((block) => block.type === 'tool-call')
        .map(({ id, name, arguments: args }) => ({ id, name, arguments: args, fate: 'notRun' }))
      work.steps.push(calls)
      work.answer = textIn(content) || work.answer
      work.wasExplained = false
    }
    if (event.type === 'tool/call') {
      const call = calls.find(({ id, seq }) => id === event.data.callId && seq === undefined)
      if (call) Object.assign(call, { seq: event.seq, fate: 'unknown' })
    }
    if (event.type === 'tool/result') readResult(calls, event)
    if (event.type === 'turn/end') work.end = event.data.reason
  }
  if (work.end?.kind === 'aborted') doubtLateFailures(calls, heldSeq)
  for (const call of calls) if (heldSeq !== undefined && call.seq === heldSeq) call.fate = 'notRun'
}

/**
 * A tool that is stopped may throw any error, so in a stopped turn a failure may hide a call that was cut off. The stop
 * came after the last call started, so each failure since then counts as unknown.
 */
function doubtLateFailures(calls: LoggedCall[], heldSeq = 0): void {
  const lastStart = Math.max(heldSeq, ...calls.map(({ fate, seq = 0 }) => (fate === 'notRun' ? 0 : seq)))
  for (const call of calls)
    if (call.fate === 'failed' && (call.resultSeq ?? 0) > lastStart) call.fate = 'unknown'
}

function readResult(calls: LoggedCall[], result: Extract<SessionEvent, { type: 'tool/result' }>): void {
  const call = calls.find(({ seq }) => seq !== undefined && seq === result.sourceEventSeqs?.[0])
  if (!call) return
  const { error } = result.data
  call.resultSeq = result.seq
  call.fate = FATES[error?.code ?? ''] ?? (toolResultOf(result.data).isError ? 'failed' : 'succeeded')
}
