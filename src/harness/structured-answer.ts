/**
 * Holds a run to the schema that its caller has set. What the model has submitted, and how often it was wrong,
 * is read off the session, so both outlast a question and a crash.
 */
import type { Agent } from '@deepseek-ai/dsh-agent'
import { freezeMessage, type ContentBlock } from '@deepseek-ai/dsh-llm'
import type { SessionEvent, UserMessage } from '@deepseek-ai/dsh-session'
import { invalidOutput } from '../../machines/failures.ts'
import type { Json } from '../../machines/vocabulary.ts'
import type { ExpectedOutput, Verdict } from '../runtime/ports/agents.ts'
import { listenTo } from './agent-events.ts'
import { eventsOf, toolResultOf } from './compat/events.ts'
import { argumentsOf } from './continuation/harmless.ts'
import { isNotice, reminder } from './continuation/notice.ts'
import { wasCutOff } from './continuation/work-so-far.ts'
import { outcomeOfError } from './outcome.ts'
import type { Run } from './run.ts'
import { ANSWER_TOOL, answerTool, hasAnswerTool, type AnswerCall } from './tools/answer.ts'
import { textIn } from './transcript.ts'

/** The model is corrected this many times. One more mistake fails the task. */
const MAX_MISTAKES = 2
const REFUSED = 'Your answer was not accepted'
const FENCE = /^```(?:json)?\r?\n([^]*)\n```$/iu

export class StructuredAnswer implements Disposable {
  readonly #run: Run
  readonly #output: ExpectedOutput
  readonly #hasTool: boolean
  readonly #disposers: (() => void)[]
  /** The correction for each wrong reply of the model. A reply counts once, however many wrong calls it had. */
  readonly #mistakes = new Map<string, string>()
  /** The submitted value of each `submit_answer` call that has no result yet. */
  readonly #calls = new Map<string, unknown>()
  #submitted: unknown
  #step = ''

  constructor(agent: Agent, run: Run, output: ExpectedOutput) {
    this.#run = run
    this.#output = output
    this.#hasTool = hasAnswerTool(agent) ?? true
    this.#recall(eventsOf(agent.session))
    this.#disposers = [
      listenTo(agent, {
        'session/event': (event) => {
          if (!run.isInTurnOf(agent)) return
          this.#record(event)
          if (event.type === 'tool/result') this.#giveUpIfDue()
        },
      }),
    ]
    if (this.#hasTool) this.#disposers.push(agent.ctx.tools.register(answerTool(this.#submit.bind(this))))
    this.#giveUpIfDue()
  }

  /** Adds the schema to the prompt. In the system prompt, it would cost the model's cache of the conversation. */
  instruct(message: UserMessage): UserMessage {
    const text = `\n\n${this.#demand}`
    return freezeMessage({ ...message, content: [...message.content, { type: 'text', text }] })
  }

  /** Checks the answer once the run has settled, and sends the model corrections until it passes or the task fails. */
  async settle(): Promise<void> {
    while (this.#run.result.kind === 'completed') {
      const verdict = await (this.#submitted === undefined
        ? this.#judgeText(this.#run.transcript.answer)
        : this.#judge(this.#submitted))
      if ('json' in verdict) return void (this.#run.json = verdict.json)
      const correction = reminder([`${REFUSED}: ${verdict.problems.join('; ')}`, this.#demand])
      this.#submitted = undefined
      this.#mistakes.set(correction.id, verdict.problems.join('; '))
      this.#giveUpIfDue()
      await this.#run.send(correction)
    }
  }

  [Symbol.dispose](): void {
    for (const dispose of this.#disposers) dispose()
  }

  get #demand(): string {
    const { schema } = this.#output
    const way = this.#hasTool ? `call ${ANSWER_TOOL} with that value, or write it` : 'write that value'
    const how =
      'A program reads the answer to this task, which must be one JSON value. When the work is done, ' +
      `${way} as your whole last message with no other text.`
    return schema === true ? how : `${how} It must satisfy this JSON Schema:\n${JSON.stringify(schema)}`
  }

  async #submit(value: unknown, exec: AnswerCall): Promise<string> {
    if (!this.#run.isInTurnOf(exec.agent))
      throw new Error("only the task's own agent can answer it; give your result as text")
    const verdict = await this.#judge(value)
    if ('json' in verdict) {
      this.#submitted = value
      exec.concludeTurn()
      return 'Accepted.'
    }
    const problems = `${REFUSED}: ${verdict.problems.join('; ')}`
    // A call from within `run_code` has no result of its own in the session.
    if (exec.parent) this.#mistakes.set(this.#step, problems)
    throw new Error(problems)
  }

  /** Models often give a tool an object or a list as JSON text. */
  async #judge(value: unknown): Promise<Verdict> {
    const decoded = typeof value === 'string' ? parse(value) : undefined
    if (typeof decoded !== 'object' || decoded === null) return this.#check(value as Json)
    const verdict = await this.#check(decoded)
    const asText = 'json' in verdict ? verdict : await this.#check(value as Json)
    return 'json' in asText ? asText : verdict
  }

  async #judgeText(text: string): Promise<Verdict> {
    const value = jsonIn(text)
    return value === undefined ? { problems: ['the last message is not JSON'] } : this.#check(value)
  }

  /** A check that could not be made is the node's fault, and must not pass for the model's. */
  #check(value: Json): Promise<Verdict> {
    return this.#output.check(value).catch((error: unknown) => {
      this.#run.end(outcomeOfError(error))
      throw error
    })
  }

  /**
   * Reads what was submitted in the task's earlier turns. The id of each of a task's prompts begins with the
   * task's id.
   */
  #recall(events: readonly SessionEvent[]): void {
    const { id, taskId, answers, continuation } = this.#run.prompt
    if (!answers && !continuation) return
    const start = events.findIndex(
      (event) => event.type === 'user/message' && event.data.id.startsWith(taskId),
    )
    if (start < 0) return
    let isUnderThisPrompt = false
    let isPersonsTurn = false
    for (const event of events.slice(start)) {
      if (event.type === 'turn/start') isPersonsTurn = false
      if (event.type === 'user/message' && event.data.source.kind === 'user')
        isPersonsTurn = !event.data.id.startsWith(taskId)
      if (isPersonsTurn) continue
      isUnderThisPrompt ||= event.type === 'user/message' && event.data.id === id
      this.#record(event)
      // A value that was submitted together with a question was chosen without the answer, so it does not count.
      if (!isUnderThisPrompt) this.#submitted = undefined
    }
  }

  #record(event: SessionEvent): void {
    if (event.type === 'step/start') this.#step = `step ${event.seq}`
    if (event.type === 'user/message' && isNotice(event.data) && textIn(event.data.content).includes(REFUSED))
      this.#mistakes.set(event.data.id, this.#mistakes.get(event.data.id) ?? REFUSED)
    if (event.type === 'tool/call' && event.data.name === ANSWER_TOOL)
      this.#calls.set(event.data.callId, argumentsOf(event.data).value)
    if (event.type === 'assistant/message' && !event.data.interrupted)
      this.#noteReply(event.data.message.content)
    if (event.type !== 'tool/result') return
    const { callId, isError, content } = toolResultOf(event.data)
    const value = this.#calls.get(callId)
    if (!this.#calls.delete(callId) || wasCutOff(event.data)) return
    if (isError) this.#mistakes.set(this.#step, textIn(content))
    else this.#submitted = value
  }

  /** The latest answer counts. A subagent's result can set the model going again after it has submitted one. */
  #noteReply(content: readonly ContentBlock[]): void {
    if (this.#submitted === undefined || content.some(({ type }) => type === 'tool-call')) return
    const value = jsonIn(textIn(content))
    if (value !== undefined) this.#submitted = value
  }

  #giveUpIfDue(): void {
    if (this.#mistakes.size <= MAX_MISTAKES || this.#submitted !== undefined) return
    const last = [...this.#mistakes.values()].at(-1) ?? ''
    this.#run.end({ kind: 'failed', failure: invalidOutput(last.split(`${REFUSED}: `).at(-1) ?? last) })
  }
}

/** The value of a message that is JSON and nothing else, with or without a code fence. */
function jsonIn(text: string): Json | undefined {
  return parse(FENCE.exec(text.trim())?.[1] ?? text)
}

function parse(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json
  } catch {
    // Text that is not JSON is an expected outcome, which `undefined` stands for.
    return undefined
  }
}
