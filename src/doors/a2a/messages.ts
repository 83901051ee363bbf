/** Hands a caller's message to the node, as a new task or as the answer to one that waits. */
import type * as Wire from '@a2a-js/sdk'
import { answeredBy, type MayAnswer } from '../../../machines/implicit-answer.ts'
import { Refusal, type RefusalReason } from '../../../machines/refusal.ts'
import type { Task } from '../../../machines/task.ts'
import { isTerminal, ownerOf, principalOf, type Caller, type Message } from '../../../machines/vocabulary.ts'
import type { Conditions } from '../../runtime/admission/conditions.ts'
import type { Acceptance, DeliveryOrder } from '../../runtime/admission/submission.ts'
import { MAX_REFERENCES, referencesOf } from '../../runtime/conversation/references.ts'
import { conversationKey } from '../../runtime/identity.ts'
import type { Node } from '../../runtime/node.ts'
import { cardOf, type CardSections } from './agents.ts'
import type { Call } from './call.ts'
import { Fault, invalid } from './fault.ts'
import { findTask } from './find-task.ts'
import type { Limits } from './limits.ts'
import type { Webhooks } from './push/webhooks.ts'
import { checkHistoryLength, checkMediaTypes, fromWireMessage } from './wire/message.ts'
import { admitOutput, checkSameOutput, withOutputModes } from './wire/output.ts'
import { placementOf } from './wire/placement.ts'
import { messageOf } from './wire/request-metadata.ts'

/** A message is tried again only when another message has just answered the task first. */
const MAX_ROUNDS = 8

const FOLLOW_UP = 'To follow up, send the message with the contextId and no taskId'

interface Incoming {
  readonly call: Call
  readonly caller: Caller
  readonly message: Message
  readonly contextId: string | undefined
  readonly mayAnswer: MayAnswer
  readonly isDetached: boolean
  readonly conditions: Conditions | undefined
  readonly requestId: string | undefined
  readonly webhook: Wire.TaskPushNotificationConfig | undefined
}

export class Messages {
  readonly #node: Node
  readonly #webhooks: Webhooks
  readonly #limits: Limits
  readonly #cards: CardSections

  constructor(node: Node, webhooks: Webhooks, limits: Limits, cards: CardSections) {
    this.#node = node
    this.#webhooks = webhooks
    this.#limits = limits
    this.#cards = cards
  }

  async accept(request: Wire.SendMessageRequest, call: Call, awaitsReply: boolean): Promise<Acceptance> {
    const { tenant, configuration } = request
    const wire = messageOf(request)
    checkHistoryLength(configuration?.historyLength)
    const caller = call.callerIn(tenant)
    const message = withOutputModes(fromWireMessage(wire), configuration)
    checkMediaTypes(message, cardOf(this.#cards, caller.agent).inputModes)
    this.#limits.countMessage(caller, message)
    await admitOutput(message, caller)
    await this.#node.pacing.rest(principalOf(caller), contentLengthOf(message))
    const requestId: unknown = wire.metadata?.inputRequestId
    const incoming: Incoming = {
      call,
      caller,
      message,
      contextId: wire.contextId || undefined,
      mayAnswer: awaitsReply ? 'always' : 'ifReferenced',
      isDetached: !awaitsReply,
      conditions: placementOf(message, caller),
      requestId: typeof requestId === 'string' ? requestId : undefined,
      webhook: configuration?.taskPushNotificationConfig,
    }
    return wire.taskId ? this.#answerNamed(incoming, wire.taskId) : this.#submitOrAnswer(incoming)
  }

  async #answerNamed(incoming: Incoming, taskId: string): Promise<Acceptance> {
    const remedy = `The node makes up the ids of tasks, so a new one has none. ${FOLLOW_UP}`
    const task = await findTask(this.#node, incoming.caller, taskId, remedy)
    if (incoming.contextId && incoming.contextId !== task.contextId) {
      throw invalid('message.contextId is not the contextId of the task that message.taskId names')
    }
    try {
      return await this.#store(incoming, task)
    } catch (error) {
      if (!isRefusal(error, 'wrongState')) throw error
      const why = error.state && isTerminal(error.state) ? 'takes no more messages' : 'has asked for no input'
      throw new Fault('UNSUPPORTED_OPERATION', `${error.message}, and ${why}. ${FOLLOW_UP}`)
    }
  }

  /**
   * Stores a message that names no task, as a new task or as an answer. Only the conversation's actor can
   * decide which: it refuses a new task that should be an answer, and an answer to a task that no longer waits.
   * What is read here just picks which to try next.
   */
  async #submitOrAnswer(incoming: Incoming): Promise<Acceptance> {
    const { contextId, message, mayAnswer, requestId } = incoming
    const mustAnswer = requestId !== undefined && mayAnswer === 'always'
    if (mustAnswer || (!contextId && message.referenceTaskIds)) {
      const answered = await this.#answerWaiting(incoming)
      if (answered) return answered
      if (mustAnswer) return this.#repeatOfAnswer(incoming)
    }
    for (let round = 0; round < MAX_ROUNDS; round++) {
      try {
        return await this.#store(incoming)
      } catch (error) {
        // A caller who may open no more tasks may still answer one.
        if (!isRefusal(error, 'answerExpected', 'queueFull')) throw error
        const answered = await this.#answerWaiting(incoming)
        if (answered) return answered
        if (error.reason === 'queueFull') throw error
      }
    }
    throw new Fault('UNAVAILABLE', 'other messages keep answering this conversation first: try again')
  }

  /** Resolves to `undefined` if no task is waiting for this message. */
  async #answerWaiting(incoming: Incoming): Promise<Acceptance | undefined> {
    const task = await this.#findWaiting(incoming)
    try {
      return task && (await this.#store(incoming, task))
    } catch (error) {
      if (isRefusal(error, 'wrongState', 'messageIdReused')) return undefined
      throw error
    }
  }

  async #findWaiting(incoming: Incoming): Promise<Task | undefined> {
    const { caller, contextId, message } = incoming
    if (contextId) {
      const conversation = await this.#node.conversation(conversationKey(caller, contextId))
      const taskId = conversation && answeredBy(conversation, incoming)
      return taskId && this.#node.tasks.get(taskId)
    }
    for (const taskId of referencesOf(message).slice(0, MAX_REFERENCES)) {
      const task = await this.#node.tasks.get(taskId, ownerOf(caller))
      if (task?.state === 'input-required') return task
    }
    return undefined
  }

  /**
   * The message names a request that has closed. It is either a repeat of its answer or an error, and never a
   * new prompt.
   */
  async #repeatOfAnswer({ caller, message }: Incoming): Promise<Acceptance> {
    const task = await this.#node.original(caller, message)
    if (task) return { task, repeated: true }
    throw invalid('metadata.inputRequestId names no open request. To start a task, leave it out')
  }

  /** Stores the message as the answer to `task` or, without one, as a new task. */
  async #store(incoming: Incoming, task?: Task): Promise<Acceptance> {
    const { call, caller, message, contextId, mayAnswer, isDetached, conditions, requestId, webhook } =
      incoming
    if (task) await checkSameOutput(message, task, this.#node.tasks)
    const store = (...deliveries: DeliveryOrder[]) =>
      task
        ? this.#node.answer({ caller, message, deliveries, conditions, task, requestId })
        : this.#node.submit({
            caller,
            message,
            deliveries,
            conditions,
            trace: call.trace,
            contextId,
            mayAnswer,
            isDetached,
          })
    return webhook ? this.#webhooks.register(webhook, { call, caller }, task, store) : store()
  }
}

function isRefusal(error: unknown, ...reasons: RefusalReason[]): error is Refusal {
  return error instanceof Refusal && reasons.includes(error.reason)
}

/** The length of a message's texts and files. */
function contentLengthOf({ parts }: Message): number {
  return parts.reduce(
    (sum, part) => sum + ('text' in part ? part.text : 'raw' in part ? part.raw : '').length,
    0,
  )
}
