/**
 * The reference model against which the checkers judge the node. It shares no code with the machines. A conversation is
 * a queue of tasks. Only the first task can change phase, only as `STEPS` allows, and never after it has ended.
 */
import type { Recorded } from '../../../machines/facts.ts'
import { nameOfMessage, type Event } from '../simulation/events.ts'
import { must, type Checker } from './checker.ts'

type Phase = 'waiting' | 'working' | 'parked' | 'ended'

const STEPS: Partial<Record<Recorded['type'] | 'heldByChat', [from: Phase[], to?: Phase]>> = {
  // A task that is paused or interrupted stays working for its caller.
  workStarted: [['waiting', 'working'], 'working'],
  // A turn can end with a question while its approval is open, or is decided but has no slot yet.
  inputRequested: [['waiting', 'working', 'parked'], 'parked'],
  heldByChat: [['working'], 'waiting'],
  inputResolved: [['parked'], 'waiting'],
  taskEnded: [['waiting', 'working', 'parked'], 'ended'],
}

const STATES = { waiting: 'submitted', working: 'working', parked: 'input-required', ended: '' }

const NO_NEWS = /historySaved|messageReceived|usageRecorded|stepFinished|timeWorked|background|^turn/

export interface ModelTask {
  name: string
  conversation: string
  phase: Phase
  /** When the task entered its phase, or became first in its queue. */
  since: number
  hasWorked: boolean
  isHeldByChat?: boolean
  request?: string
  messages: string[]
  answer: string
  /** The task after each of its facts. `isNews`: the fact changes what a client sees. */
  timeline: { seq: number; state: string; answer: string; isNews: boolean }[]
  ending?: string
  /** An erasure began after the task was accepted, so the task may no longer be stored. */
  isErased?: boolean
}

export class Model implements Checker {
  readonly tasks = new Map<string, ModelTask>()
  readonly queues = new Map<string, ModelTask[]>()
  /** The conversations whose erasure has begun, until they are reset. */
  readonly erased = new Set<string>()
  readonly #versions = new Map<string, number>()

  task(name: string) {
    const task = this.tasks.get(name)
    must(task, 'the task is stored', name)
    return task
  }

  on(event: Event) {
    if (event.type !== 'stored') return
    const { conversation, task: name, fact, at } = event
    must(
      fact.seq === (this.#versions.get(conversation) ?? 0) + 1,
      'facts are numbered with no gap',
      conversation,
    )
    this.#versions.set(conversation, fact.seq)
    if (fact.type === 'sessionBound') this.erased.delete(conversation)
    if (fact.type === 'erasureBegun') {
      this.erased.add(conversation)
      for (const task of this.tasks.values()) task.isErased ||= task.conversation === conversation
    }
    if (!name) return
    if (fact.type === 'taskAccepted') this.#accept(name, conversation, at)
    const task = this.task(name)
    // A stopped turn's history and a background turn's tokens may follow the task's end.
    must(
      task.phase !== 'ended' || /historySaved|usageRecorded/.test(fact.type),
      'nothing changes a task after its end',
      name,
    )
    const isNews = fact.type === 'answerWritten' ? task.answer + fact.text !== '' : !NO_NEWS.test(fact.type)
    this.#step(task, fact, at)
    if (fact.type === 'messageReceived') task.messages.push(nameOfMessage(fact.message))
    if (fact.type === 'answerWritten') task.answer = (fact.replace ? '' : task.answer) + fact.text
    if (fact.type === 'inputRequested') task.request = fact.request.id
    if (fact.type === 'workStarted') [task.hasWorked, task.isHeldByChat] = [true, false]
    if (fact.type === 'taskHeld') task.isHeldByChat = fact.byChat
    if (fact.type === 'taskEnded') this.#end(task, fact.state, at)
    task.timeline.push({
      seq: fact.seq,
      state: task.ending ?? STATES[task.phase],
      answer: task.answer,
      isNews,
    })
  }

  #accept(name: string, conversation: string, since: number) {
    must(!this.tasks.has(name), 'a message opens one task, however often it is sent', name)
    const task: ModelTask = {
      name,
      conversation,
      phase: 'waiting',
      since,
      hasWorked: false,
      messages: [],
      answer: '',
      timeline: [],
    }
    this.tasks.set(name, task)
    this.queues.set(conversation, [...(this.queues.get(conversation) ?? []), task])
  }

  #step(task: ModelTask, fact: Recorded, at: number) {
    const [from, to] = STEPS[fact.type === 'taskHeld' && fact.byChat ? 'heldByChat' : fact.type] ?? []
    if (!from || !to) return
    const isCancel = fact.type === 'taskEnded' && fact.state === 'canceled'
    must(isCancel || this.queues.get(task.conversation)![0] === task, 'tasks run in arrival order', task.name)
    must(from.includes(task.phase), `${fact.type} never follows ${task.phase}`, task.name)
    task.phase = to
    task.since = at
  }

  #end(task: ModelTask, state: string, at: number) {
    const queue = this.queues.get(task.conversation)!
    if (queue[0] === task && queue[1]) queue[1].since = at
    queue.splice(queue.indexOf(task), 1)
    task.ending = state
  }
}
