/** Decides how a prompt's work goes on after its turn was cut off. It only reads. */
import type { SessionEvent, UserMessage } from '@deepseek-ai/dsh-session'
import { outcomeUnknown } from '../../../machines/failures.ts'
import { readApproval } from '../../../machines/input.ts'
import type { TurnOutcome } from '../../../machines/turn.ts'
import type { Message, Question } from '../../../machines/vocabulary.ts'
import type { Prompt } from '../../runtime/ports/agents.ts'
import type { AgentSettings } from '../options.ts'
import { outcomeOf } from '../outcome.ts'
import { ASK_TOOL, questionsIn } from '../tools/ask-arguments.ts'
import { wordRefusal } from '../tools/refusal.ts'
import { argumentsOf, isHarmless } from './harmless.ts'
import { notice } from './notice.ts'
import { Replay } from './replay.ts'
import { readWork, type LoggedCall, type WorkSoFar } from './work-so-far.ts'

export type Plan = {
  /** What the agent had answered and asked before. */
  readonly answer: string
  readonly questions: readonly Question[]
} & ({ readonly outcome: TurnOutcome } | { readonly notice: UserMessage; readonly replay?: Replay })

/** Returns `undefined` if the prompt never reached the session. It is then sent like a new one. */
export function planContinuation(
  events: readonly SessionEvent[],
  { id, continuation }: Prompt,
  message: Message,
  resume: AgentSettings['resume'],
): Plan | undefined {
  const work = continuation && readWork(events, id, continuation.heldCall?.seq)
  if (!work) return undefined
  const { heldCall, backgroundTool, interruptions } = continuation
  const calls = work.steps.at(-1) ?? []
  const held = heldCall && calls.find(({ seq }) => seq === heldCall.seq)
  const cutOff = calls.filter(({ fate }) => fate === 'unknown')
  const unknown = work.wasExplained ? [] : namesOf(cutOff.filter((call) => !isHarmless(call)))
  const background = backgroundTool ? [`${backgroundTool} (in the background)`] : []
  // A turn that was paused beside a background command, by an approval or a drain, outlasts that command.
  const wasPaused = Boolean(held) || (interruptions === 0 && backgroundTool !== 'subagent')
  if (!wasPaused) unknown.push(...background)

  const soFar = { answer: work.answer, questions: questionsOf(work) }
  if (unknown.length > 0 && resume === 'safe')
    return { ...soFar, outcome: { kind: 'failed', failure: outcomeUnknown(unknown) } }
  const outcome = unknown.length === 0 && outcomeReached(work, soFar.questions)
  if (outcome) return { ...soFar, outcome }

  const decision = held && heldCall?.granted
  const refused = decision === false ? held : undefined
  const notRun = calls.filter((call) => call.fate === 'notRun' && call !== refused)
  // After a refusal, a lost result or a lost command, the model may no longer want the calls that it had lined up.
  const isUndisturbed = cutOff.length === 0 && background.length === 0 && !refused
  const replayed = isUndisturbed ? notRun : held && decision ? [held] : []
  const answer = readApproval(message)
  const explanations = [
    sentence(
      'These were cut off, and may have run in part or in full. Check before you repeat them',
      wasPaused ? [...unknown, ...background] : unknown,
    ),
    sentence(
      'These were cut off, and are safe to call again with the same arguments',
      namesOf(cutOff.filter(isHarmless)),
    ),
    sentence('These never started, whatever their results say', namesOf(notRun)),
    refused && wordRefusal(refused.name, answer.kind === 'no' ? answer.words : ''),
  ]
  return {
    ...soFar,
    notice: notice(explanations.filter((text) => text !== undefined)),
    replay: replayed.length > 0 ? new Replay(replayed, decision ? held : undefined) : undefined,
  }
}

/** The outcome, if the turn had already ended and the crash came before the journal heard of it. */
function outcomeReached({ end, steps }: WorkSoFar, questions: readonly Question[]): TurnOutcome | undefined {
  const isFinished = end?.kind === 'completed' && (steps.at(-1)?.length === 0 || questions.length > 0)
  return isFinished || end?.kind === 'max-tokens' ? outcomeOf(end) : undefined
}

function questionsOf({ steps }: WorkSoFar): Question[] {
  const asked = steps.flat().filter(({ name, fate }) => name === ASK_TOOL && fate === 'succeeded')
  return asked.flatMap((call) => questionsIn(argumentsOf(call)))
}

function namesOf(calls: readonly LoggedCall[]): string[] {
  return [...new Set(calls.map(({ name }) => name))]
}

function sentence(start: string, names: readonly string[]): string | undefined {
  return names.length > 0 ? `${start}: ${names.join(', ')}.` : undefined
}
