/** `send`: one task, from its prompt to its end. */
import { createInterface } from 'node:readline'
import type { TaskDetail } from '../operator/api.ts'
import type { Control } from '../operator/control.ts'
import type { AnswerPiece } from '../operator/sending.ts'
import { connect } from './connect.ts'
import { isMessagePiped, readFiles, readSchema, readText } from './message-input.ts'
import { commandLine, EXIT, plain, print, remark, type CommonOptions } from './output.ts'
import { prepareDirectory, saveArtifacts } from './save-artifacts.ts'

export interface SendOptions extends CommonOptions {
  readonly agent?: string
  readonly context?: string
  readonly task?: string
  readonly file?: readonly string[]
  readonly repository?: string
  readonly schema?: string
  readonly out?: string
}

export async function send(words: readonly string[], options: SendOptions): Promise<number> {
  await using connection = await connect(options, 'node')
  const { node } = connection
  const { maxRequestBytes } = await connection.host!.limits()
  const files = await readFiles(options.file ?? [], maxRequestBytes)
  const outputSchema = options.schema === undefined ? undefined : await readSchema(options.schema)
  if (options.out !== undefined) await prepareDirectory(options.out)
  const text = await readText(words, { isAnswer: options.task !== undefined, maxRequestBytes })
  const taskId =
    options.task === undefined
      ? (
          await node.send({
            text,
            files,
            agent: options.agent,
            contextId: options.context,
            repository: choiceOf(options),
            outputSchema,
          })
        ).taskId
      : (await node.answer({ taskId: options.task, text })).id

  // Only a person at a terminal may answer. Piped text was written before the question, and could grant an
  // approval.
  using keyboard = new Keyboard(process.stdin.isTTY && !isMessagePiped(words) && !options.json)
  // A failure to cancel is ignored. If the task has ended or the node has gone, `converse` reports that.
  keyboard.interrupted.addEventListener('abort', () => void node.cancel({ taskId }).catch(() => {}))
  const task = await converse(node, taskId, keyboard, options).catch((error: unknown) => {
    remark(`The task is stored. See how it ends with: ${commandLine(options, 'tasks', taskId)}`)
    throw error
  })

  // If the task waits for input, the command that answers it saves the artifacts.
  const { out } = options
  const saved =
    out === undefined || task.state === 'input-required' ? undefined : await saveArtifacts(node, taskId, out)
  if (options.json) print(options, { ...task, saved }, [])
  else conclude(task, saved, options)
  if (keyboard.interrupted.aborted) return EXIT.interrupted
  if (task.state === 'input-required') return EXIT.inputRequired
  return task.state === 'completed' ? EXIT.ok : EXIT.failed
}

/** A ref may have an `@` in it, and a name may not. */
function choiceOf({ repository }: SendOptions) {
  if (repository === undefined) return undefined
  const [name = '', ...ref] = repository.split('@')
  return { name, ref: ref.join('@') || 'HEAD' }
}

/** Follows the task and answers its questions, until it ends or there is no answer to give. */
async function converse(node: Control, taskId: string, keyboard: Keyboard, { json }: SendOptions) {
  const draft = new Draft()
  for (;;) {
    await node
      .watch({ taskId }, { hear: (piece) => (json ? undefined : draft.show(piece)) })
      .finally(() => draft.endLine())
    const task = await node.task({ taskId })
    // Someone else may have answered already, in the panel.
    if (task.state === 'submitted' || task.state === 'working') continue
    if (!task.question) return task
    if (!json) remark(task.question.text)
    const text = await keyboard.readLine()
    if (text === undefined)
      return keyboard.interrupted.aborted ? { ...task, ...(await node.cancel({ taskId })) } : task
    await node.answer({ taskId, text, requestId: task.question.id })
  }
}

function conclude(
  { id, state, contextId, answer, failure, artifacts }: TaskDetail,
  saved: readonly string[] | undefined,
  options: SendOptions,
): void {
  const out = options.out === undefined ? [] : ['--out', options.out]
  const agent = options.agent === undefined ? [] : ['--agent', options.agent]
  if (state === 'input-required')
    return remark(
      `The task waits. Answer it with: ${commandLine(options, 'send', '--task', id, ...out)} <answer>`,
    )
  if (!process.stdout.isTTY && answer) process.stdout.write(answer.endsWith('\n') ? answer : `${answer}\n`)
  if (saved) for (const path of saved) remark(`Saved ${path}`)
  else if (artifacts.length > 0) remark(`The agent published: ${artifacts.join(', ')}`)
  if (state !== 'completed') remark(`The task is ${state}${failure ? `: ${failure.message}` : '.'}`)
  if (!options.context && !options.task)
    remark(`Continue with: ${commandLine(options, 'send', ...agent, '--context', contextId)} <message>`)
}

/**
 * Shows the answer as it streams. Printed text cannot be taken back, so a file or pipe gets only the final
 * answer.
 */
class Draft {
  readonly #output = process.stdout.isTTY ? process.stdout : process.stderr
  #shown = ''
  #isMidLine = false

  show({ text, replace }: AnswerPiece): void {
    const continues = !replace || text.startsWith(this.#shown)
    if (!continues) this.endLine()
    const more = replace && continues ? text.slice(this.#shown.length) : text
    this.#shown = replace ? text : this.#shown + text
    this.#output.write(plain(more))
    if (more) this.#isMidLine = !more.endsWith('\n')
  }

  endLine(): void {
    if (this.#isMidLine) this.#output.write('\n')
    this.#isMidLine = false
  }
}

/** Reads answers from the terminal, and catches the first Ctrl-C. A second one ends the program. */
class Keyboard {
  readonly #interrupt = new AbortController()
  readonly #onInterrupt = () => this.#interrupt.abort()
  readonly #canAnswer: boolean
  #lines: AsyncIterator<string, undefined> | undefined
  readonly interrupted = this.#interrupt.signal

  constructor(canAnswer: boolean) {
    this.#canAnswer = canAnswer
    process.once('SIGINT', this.#onInterrupt)
  }

  /** The next line that is not blank, or nothing at the end of the input. */
  async readLine(): Promise<string | undefined> {
    if (!this.#canAnswer || this.interrupted.aborted) return undefined
    this.#lines ??= createInterface({ input: process.stdin, signal: this.interrupted })[
      Symbol.asyncIterator
    ]()
    process.stderr.write('> ')
    const { value } = await this.#lines.next()
    return value?.trim() === '' ? this.readLine() : value
  }

  [Symbol.dispose](): void {
    process.off('SIGINT', this.#onInterrupt)
    if (this.#lines) process.stdin.destroy()
  }
}
