/** What a task's caller is told of its agent's work: each tool call in a few words, the to-do list and the jobs. */
import { sep } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { Context } from '@deepseek-ai/cordis'
import type { Agent } from '@deepseek-ai/dsh-agent'
import type { SessionEvent } from '@deepseek-ai/dsh-session'
import type { Job, ToolCall } from '../../machines/activity.ts'
import type { Caller } from '../../machines/vocabulary.ts'
import { summarise, summariseLines } from '../common/summary.ts'
import type { TurnListener } from '../runtime/ports/agents.ts'
import { toolResultOf } from './compat/events.ts'
import { jobsOf } from './compat/jobs.ts'

const MAX_TODOS = 50
/** How dsh's shell tools end the result of a command that did not succeed. To dsh, that is no error of the tool's. */
const FAILED_COMMAND = /\[(?:exit code: [1-9]\d*|killed by signal: \w+)\]$/u
const SHELLS = new Set(['bash', 'pwsh'])

type Call = Extract<SessionEvent, { type: 'tool/call' }>['data']

export class ActivityReporter {
  readonly #ctx: Context
  readonly #agent: Agent
  readonly #listener: TurnListener
  /** Every node hears what the hub is told, so its tasks have only the names of their tools. */
  readonly #isDetailed: boolean
  /** The calls that have no result yet, by id. */
  readonly #calls = new Map<string, ToolCall>()
  #jobs: readonly Job[] = []

  constructor(ctx: Context, agent: Agent, caller: Caller, listener: TurnListener) {
    this.#ctx = ctx
    this.#agent = agent
    this.#listener = listener
    this.#isDetailed = caller.door !== 'hub'
  }

  record({ type, data }: SessionEvent): void {
    if (!this.#isDetailed) {
      if (type === 'tool/call') this.#listener.activity({ type: 'toolCalled', name: data.name })
    } else if (type === 'tool/call') {
      const call = {
        name: data.name,
        callId: data.callId,
        summary: summariseLines(this.#relative(this.#titleOf(data))),
      }
      this.#calls.set(data.callId, call)
      this.#listener.activity({ type: 'toolCalled', ...call })
    } else if (type === 'tool/result') {
      const { callId, isError, content } = toolResultOf(data)
      const call = this.#calls.get(callId)
      if (!call) return
      this.#calls.delete(callId)
      const last = content.at(-1)
      const hasFailed =
        SHELLS.has(call.name) && last?.type === 'text' && FAILED_COMMAND.test(last.text.slice(-50))
      this.#listener.activity({ type: 'toolReturned', ...call, succeeded: !isError && !hasFailed })
    } else if (type === 'todo/write') {
      const todos = data.todos
        .slice(0, MAX_TODOS)
        .map(({ content, status }) => ({ content: summarise(this.#relative(content)), status }))
      this.#listener.activity({ type: 'todosWritten', todos })
    }
  }

  /** Reports the running jobs if they have changed. The jobs of the conversation's earlier tasks count too. */
  reportJobs(): void {
    const running = jobsOf(this.#ctx, this.#agent).filter(
      ({ status, ownerSession }) => status === 'running' && ownerSession !== undefined,
    )
    const jobs = running.map(({ id, label }) => ({ id, summary: summarise(this.#relative(label)) }))
    if (!this.#isDetailed || isDeepStrictEqual(jobs, this.#jobs)) return
    this.#jobs = jobs
    this.#listener.activity({ type: 'jobsChanged', jobs })
  }

  /** What dsh's UI puts on the call's card: a command, or a verb and a path. It never holds a file's content. */
  #titleOf({ name, arguments: json }: Call): string {
    try {
      return this.#ctx.tools.get(name, this.#agent)?.presentCall?.(JSON.parse(json))?.title ?? ''
    } catch {
      // A call whose arguments are not JSON fails, and has no title.
      return ''
    }
  }

  /** Makes the paths in a text relative to the agent's directory. */
  #relative(text: string): string {
    const { cwd } = this.#agent.session.header
    return cwd ? text.replaceAll(cwd + sep, '') : text
  }
}
