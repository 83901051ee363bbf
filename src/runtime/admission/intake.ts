/** Takes messages in: each exactly once, however often it is sent. */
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
    const { contextId } = submission
    return this.#once(
      submission,
      this.#open(submission),
      (task) => (contextId ?? task.contextId) === task.contextId,
    )
  }

  answer(answer: Answer): Promise<Acceptance> {
    return this.#once(answer, this.#continue(answer), (task) => task.id === answer.task.id)
  }

  /** The task that took this message before, if any did. Refuses an id that was used for other content. */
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
   * A message is simply tried, since the journal takes each id once. Only a refused one is looked up:
   * a repeat must get its first answer, whatever it would be refused for today.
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

  async #open(submission: Submission): Promise<Task> {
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
    const enclosed = this.#enclose(submission, taskId)
    const task = {
      taskId,
      contextId,
      caller,
      title: titleOf(enclosed.message),
      queueTimeoutMs,
      alias,
      messageId: enclosed.message.messageId.slice(0, MAX_ID_LENGTH),
      trace: this.#services.tracer?.place(submission.trace),
      origin,
    }

    const isNew = submission.contextId === undefined
    const facts = await this.#supervisor.conversations.ask(
      key,
      { type: 'submit', task, mayAnswer, needsFreeSlot, ...enclosed },
      { isNew, principal: principalOf(caller) },
    )
    for (const delivery of enclosed.deliveries) this.#supervisor.deliveries.dispatch(delivery)
    return foldTask(
      key,
      facts.filter((fact) => 'taskId' in fact),
    )
  }

  async #continue(answer: Answer): Promise<Task> {
    const { id: taskId, conversationKey: key } = answer.task
    const { tasks } = this.#services.journal()
    const enclosed = this.#enclose(answer, taskId)
    const facts = await this.#supervisor.conversations
      .ask(
        key,
        {
          type: 'answer',
          taskId,
          requestId: answer.requestId,
          by: answer.by ?? 'caller',
          ...enclosed,
        },
        { principal: principalOf(answer.caller) },
      )
      .catch(async (refusal: Refusal) => {
        // The machine knows open tasks only.
        const ended = refusal.reason === 'taskNotFound' ? await tasks.get(taskId) : undefined
        throw ended ? wrongState(ended.state) : refusal
      })
    for (const delivery of enclosed.deliveries) this.#supervisor.deliveries.dispatch(delivery)
    const answered = await tasks.asOf(taskId, facts.at(-1)?.seq ?? 0)
    if (!answered) throw taskNotFound()
    return answered.task
  }

  /** What a message's command carries: its conditions, and what is stored in the same commit as its facts. */
  #enclose({ caller, message, conditions, deliveries = [] }: Submission | Answer, taskId: TaskId) {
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
  const start = textOf(message, ' ')
    .trimStart()
    .slice(0, TITLE_LENGTH * 4)
  const line = start.replaceAll(/[\s\p{Cc}]+/gu, ' ').slice(0, TITLE_LENGTH)
  // It is copied, since a slice would keep the message's whole text in memory for as long as the task is open.
  return Buffer.from(line.replace(/\p{Cs}$/u, '').trimEnd()).toString()
}
