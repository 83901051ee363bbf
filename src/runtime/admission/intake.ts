/** Accepts messages from the doors. Each message is stored exactly once, however often it is sent. */
import { TaskId } from '../../../machines/ids.ts'
import { Refusal, taskNotFound, wrongState } from '../../../machines/refusal.ts'
import { foldTask, type Task } from '../../../machines/task.ts'
import { principalOf, textOf, type Caller, type Message } from '../../../machines/vocabulary.ts'
import type { Acceptance, Answer, Submission } from './submission.ts'
import { checkId, contentDigest, conversationKey, MAX_ID_LENGTH, newId, receiptKey } from '../identity.ts'
import type { Services } from '../services.ts'
import type { Supervisor } from '../supervisor/supervisor.ts'

export const TITLE_LENGTH = 80
/** How long a sender who waits for the reply is kept in the queue, unless the settings say otherwise. */
const AWAITED_QUEUE_TIMEOUT_MS = 60_000

export class Intake {
  readonly #services: Services
  readonly #supervisor: Supervisor
  readonly #queueTimeoutMs: () => number | null

  constructor(services: Services, supervisor: Supervisor, queueTimeoutMs: () => number | null) {
    this.#services = services
    this.#supervisor = supervisor
    this.#queueTimeoutMs = queueTimeoutMs
  }

  submit(submission: Submission): Promise<Acceptance> {
    const { caller, contextId } = submission
    this.#services.pacing.noteRequest(principalOf(caller))
    return this.#once(
      submission,
      this.#openTask(submission),
      (task) => (contextId ?? task.contextId) === task.contextId,
    )
  }

  answer(answer: Answer): Promise<Acceptance> {
    return this.#once(answer, this.#answerTask(answer), (task) => task.id === answer.task.id)
  }

  /** The task that has already taken this message, if there is one. Throws if the id was used for other content. */
  async original(caller: Caller, message: Message): Promise<Task | undefined> {
    const { conversations, tasks } = this.#services.journal()
    const receipt = await conversations.receipt(receiptKey(caller, message.messageId))
    if (!receipt) return undefined
    if (receipt.digest !== contentDigest(message)) throw reusedId('with different content')
    const task = await tasks.get(receipt.taskId)
    if (!task)
      throw new Refusal('taskNotFound', 'this message has already run, and its task is no longer stored')
    return task
  }

  /**
   * Storing a message is tried without first looking for a repeat, since the journal refuses an id that it has seen.
   * After any refusal the id is looked up, because a repeat must get its first task even if, say, the queue is now full.
   */
  async #once(
    sent: Submission | Answer,
    attempt: Promise<Task>,
    isSame: (task: Task) => boolean,
  ): Promise<Acceptance> {
    try {
      return { task: await attempt, repeated: false }
    } catch (error) {
      if (!(error instanceof Refusal) || error.reason === 'unavailable' || error.reason === 'invalid')
        throw error
      const task = await this.original(sent.caller, sent.message)
      if (!task) throw error
      if (!isSame(task)) throw reusedId('for another conversation or task')
      return { task, repeated: true }
    }
  }

  async #openTask(submission: Submission): Promise<Task> {
    const { clock } = this.#services
    const {
      caller,
      alias,
      origin,
      mayAnswer,
      needsFreeSlot,
      isDetached,
      queueTimeoutMs = this.#queueTimeoutMs() ?? (isDetached ? null : AWAITED_QUEUE_TIMEOUT_MS),
    } = submission
    const contextId = submission.contextId ?? newId(clock.now())
    checkId('contextId', contextId)
    checkId('tenant', caller.tenant)
    checkId('taskId', alias)
    const taskId = TaskId(newId(clock.now()))
    const key = conversationKey(caller, contextId)
    const fields = this.#commandFields(submission, taskId)
    const task = {
      taskId,
      contextId,
      caller,
      title: titleOf(fields.message),
      queueTimeoutMs,
      alias,
      messageId: startOf(fields.message.messageId, MAX_ID_LENGTH),
      trace: this.#services.tracer?.place(submission.trace),
      origin,
    }

    const isNew = submission.contextId === undefined
    const facts = await this.#supervisor.conversations.ask(
      key,
      { type: 'submit', task, mayAnswer, needsFreeSlot, ...fields },
      { isNew, principal: principalOf(caller) },
    )
    for (const delivery of fields.deliveries) this.#supervisor.deliveries.dispatch(delivery)
    return foldTask(
      key,
      facts.filter((fact) => 'taskId' in fact),
    )
  }

  async #answerTask(answer: Answer): Promise<Task> {
    const { id: taskId, conversationKey: key } = answer.task
    const { tasks } = this.#services.journal()
    const fields = this.#commandFields(answer, taskId)
    const facts = await this.#supervisor.conversations
      .ask(
        key,
        {
          type: 'answer',
          taskId,
          requestId: answer.requestId,
          by: answer.by ?? 'caller',
          ...fields,
        },
        { principal: principalOf(answer.caller) },
      )
      .catch(async (refusal: Refusal) => {
        // The machine knows only open tasks, so it cannot tell an ended task from one that never existed.
        const ended = refusal.reason === 'taskNotFound' ? await tasks.get(taskId) : undefined
        throw ended ? wrongState(ended.state) : refusal
      })
    for (const delivery of fields.deliveries) this.#supervisor.deliveries.dispatch(delivery)
    const answered = await tasks.asOf(taskId, facts.at(-1)?.seq ?? 0)
    if (!answered) throw taskNotFound()
    return answered.task
  }

  /**
   * The fields that `submit` and `answer` commands share. The receipt and deliveries are stored with the message's
   * facts.
   */
  #commandFields({ caller, message, conditions, deliveries = [] }: Submission | Answer, taskId: TaskId) {
    return {
      message: this.#services.secrets.for(caller).maskAll(message),
      conditions,
      receipt: { key: receiptKey(caller, message.messageId), digest: contentDigest(message), taskId },
      deliveries: deliveries.map((delivery) => ({ ...delivery, taskId, sentSeq: 0, done: false })),
    }
  }
}

function reusedId(how: string): Refusal {
  return new Refusal('messageIdReused', `this message id was already used ${how}. Give each message a new id`)
}

function titleOf(message: Message): string {
  const start = startOf(textOf(message, ' ').trimStart(), TITLE_LENGTH * 4)
  const line = start.replaceAll(/[\s\p{Cc}]+/gu, ' ').slice(0, TITLE_LENGTH)
  return line
    .replace(/\p{Cs}$/u, '')
    .trimEnd()
    .toWellFormed()
}

/** A copy, because a slice would keep the whole text in memory for as long as its task is. */
function startOf(text: string, length: number): string {
  return Buffer.from(text.slice(0, length), 'utf16le').toString('utf16le')
}
