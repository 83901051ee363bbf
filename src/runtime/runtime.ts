/** Builds the core from its parts. Doors see it as a `Node`; the operator also reads its journal and repairs it. */
import type { Conversation } from '../../machines/conversation.ts'
import type { Request, Rules } from '../../machines/conversation/events.ts'
import type { ConversationKey } from '../../machines/ids.ts'
import { taskNotFound, wrongState } from '../../machines/refusal.ts'
import type { Task, TaskUpdate } from '../../machines/task.ts'
import type { Binding, Caller, Message, Party } from '../../machines/vocabulary.ts'
import type { Clock } from '../common/clock.ts'
import type { Log } from '../common/log.ts'
import type { DeliveryKey, Journal } from '../journal/journal.ts'
import type { OpenTaskRow } from '../journal/open-tasks.ts'
import { newSessionId } from './identity.ts'
import type { Acceptance, Answer, Submission } from './admission/submission.ts'
import { unavailable } from './errors.ts'
import { Feed } from './feed.ts'
import { follow } from './follower.ts'
import { Intake } from './admission/intake.ts'
import { DrainGrace, type DrainBlocker } from './conversation/drain-grace.ts'
import { HeldSessions } from './conversation/held-sessions.ts'
import { LiveAgents } from './conversation/live-agents.ts'
import { Removals } from './conversation/removals.ts'
import { OpenTasks } from './admission/open-tasks.ts'
import { Pacing } from './admission/pacing.ts'
import type { Node, NodeStatus, TaskQueries } from './node.ts'
import { SINGLE_NODE, type Ownership } from './cluster/ownership.ts'
import type { AgentHost } from './ports/agents.ts'
import type { Tracer } from './ports/tracer.ts'
import { Replica } from './cluster/replica.ts'
import type { Secrets } from '../common/secrets.ts'
import type { Services } from './services.ts'
import { predictRunOrder } from './admission/run-order.ts'
import { Slots } from './admission/slots.ts'
import { TokenBudgets, type BudgetSettings } from './admission/token-budgets.ts'
import { Store } from './supervisor/store.ts'
import { Supervisor, type DrainOutcome } from './supervisor/supervisor.ts'

export interface RuntimeSettings extends Rules, BudgetSettings {
  readonly maxConcurrentTasks: number
  /** One caller's own limit, if it has one. */
  readonly maxConcurrentTasksOf?: (caller: Caller) => number | null | undefined
  readonly maxLiveAgents: number
  readonly maxQueuedTasksPerCaller: number
  readonly queueTimeoutMs: number | null
  readonly drainTimeoutMs: number
  /** Makes the node one of several replicas that share the journal. */
  readonly leaseMs?: number
}

export interface RuntimeOptions {
  readonly settings: RuntimeSettings
  readonly openJournal: () => Promise<Journal>
  readonly agents: AgentHost
  readonly clock: Clock
  readonly log: Log
  readonly secrets: Secrets
  readonly tracer?: Tracer
  /** Spreads the retries of the hub link and of deliveries. */
  readonly random?: () => number
  /** Makes it the runtime of `offline.ts`, on a journal that is open already. */
  readonly offline?: { readonly journal: Journal; readonly ownership: Ownership }
}

export class Runtime implements Node {
  readonly tasks: TaskQueries = {
    get: (taskId, owner) => this.#query(({ tasks }) => tasks.get(taskId, owner)),
    asOf: (taskId, seq) => this.#query(({ tasks }) => tasks.asOf(taskId, seq)),
    byAlias: (alias) => this.#query(({ tasks }) => tasks.byAlias(alias)),
    list: (query) => this.#query(({ tasks }) => tasks.list(query)),
    readMessage: (message) => this.#query(({ tasks }) => tasks.readMessage(message)),
    readArtifact: (artifact) => this.#query(({ tasks }) => tasks.readArtifact(artifact)),
    readFile: ({ blob }, range) => this.journal.blobs.read(blob, range),
  }
  readonly peerConversations: Node['peerConversations'] = {
    get: (key) => this.#query(({ peerConversations }) => peerConversations.get(key)),
    put: async (key, conversation) => this.journal.peerConversations.put(key, conversation),
  }
  readonly feed: Node['feed']
  readonly deliveries: Node['deliveries']
  readonly hub: Node['hub']
  readonly pacing: Node['pacing']
  readonly #settings: RuntimeSettings
  readonly #services: Services
  readonly #supervisor: Supervisor
  readonly #intake: Intake

  constructor({
    settings,
    openJournal,
    agents,
    clock,
    log,
    secrets,
    tracer,
    random = Math.random,
    offline,
  }: RuntimeOptions) {
    const { leaseMs } = settings
    const store = new Store(offline?.journal)
    const feed = new Feed(log)
    const openTasks = new OpenTasks(() => settings.maxQueuedTasksPerCaller)
    const ownership =
      offline?.ownership ?? (leaseMs ? new Replica({ leaseMs, clock, log, feed, openTasks }) : SINGLE_NODE)
    const heldSessions = new HeldSessions(agents)
    const withdraw = (key: DeliveryKey) => this.deliveries.withdraw(key)
    this.#settings = settings
    this.#services = {
      rules: settings,
      agents,
      clock,
      log,
      secrets,
      tracer,
      slots: new Slots(
        settings.maxConcurrentTasks,
        (caller) => settings.maxConcurrentTasksOf?.(caller) ?? Infinity,
      ),
      heldSessions,
      liveAgents: new LiveAgents(settings.maxLiveAgents),
      openTasks,
      pacing: new Pacing(clock),
      tokenBudgets: new TokenBudgets(settings, clock, store.journal),
      drainGrace: new DrainGrace(clock, settings),
      feed,
      ownership,
      removals: new Removals({
        journal: store.journal,
        eraser: agents,
        heldSessions,
        ownership,
        log,
        withdraw,
      }),
      isOffline: offline !== undefined,
      journal: store.journal,
    }
    this.#supervisor = new Supervisor(this.#services, { store, openJournal, random })
    this.#intake = new Intake(this.#services, this.#supervisor, () => settings.queueTimeoutMs)
    this.feed = this.#services.feed
    this.pacing = this.#services.pacing
    this.deliveries = this.#supervisor.deliveries
    this.hub = this.#supervisor.hub
  }

  /** Acts on limits that a save has changed. The other settings are read as they are needed. */
  settingsChanged(): void {
    this.#services.slots.resize(this.#settings.maxConcurrentTasks)
    this.#services.liveAgents.resize(this.#settings.maxLiveAgents)
  }

  /** The journal, for the operator's queries. Throws a `Refusal` while it is not open. */
  get journal(): Journal {
    return this.#services.journal()
  }

  /** Never rejects: `status()` says whether the node takes work, and a failed recovery is retried. */
  start(): Promise<void> {
    return this.#supervisor.start()
  }

  /** Makes the node safe to stop, and resolves once it is. `withTimeout` waits for `drainTimeoutMs` at most. */
  drain({ withTimeout = false, isForReopening = false } = {}): Promise<DrainOutcome> {
    return this.#supervisor.drain(withTimeout ? this.#settings.drainTimeoutMs : undefined, isForReopening)
  }

  /** An operator has asked for a drain, and has not cancelled it. */
  get isDrainOrdered(): boolean {
    return this.#supervisor.isDrainOrdered
  }

  get drainBlockers(): DrainBlocker[] {
    return this.#supervisor.conversations.drainBlockers
  }

  cancelDrain(): void {
    this.#supervisor.cancelDrain()
  }

  /** Stops intake at once. What it leaves on disk is what a crash would have left. */
  stop(): Promise<void> {
    return this.#supervisor.stop()
  }

  status(): NodeStatus {
    const { slots, openTasks, liveAgents } = this.#services
    return {
      state: this.#supervisor.state,
      problem: this.#supervisor.problem,
      slotsInUse: slots.inUse,
      slotLimit: slots.limit,
      openTasks: openTasks.count,
      liveAgents: liveAgents.count,
      loadedConversations: this.#supervisor.conversations.count,
    }
  }

  /** The queued ones of these tasks, in the order in which they are expected to start. */
  runOrder(open: readonly OpenTaskRow[]) {
    return predictRunOrder(open, this.#services.slots)
  }

  /** Returns a function that puts a question to every other replica. On a single node it gets no answers. */
  survey<Question, Reply>(name: string, reply: (question: Question) => Promise<Reply>) {
    return this.#services.ownership.survey(name, reply)
  }

  /** The state of a conversation's machine, if the conversation is in memory. */
  snapshot(conversationKey: ConversationKey) {
    return this.#supervisor.conversations.find(conversationKey)?.snapshot
  }

  supervisorState() {
    return this.#supervisor.stateValue
  }

  /** Takes the conversation from memory if it is loaded, since reading it costs more the longer its queue is. */
  async conversation(key: ConversationKey): Promise<Conversation | undefined> {
    const loaded = this.snapshot(key)?.context.conversation
    return loaded?.binding ? loaded : await this.#query(({ conversations }) => conversations.load(key))
  }

  /** The conversation that runs in this session. One with a task under way is found, on whichever replica it is. */
  async conversationIn(sessionId: string): Promise<Conversation | undefined> {
    const key =
      this.#supervisor.conversations.keyBoundTo(sessionId) ??
      // A node that is not running may have unloaded the conversation, so it must not say that there is none.
      (await this.#whileRunning(async () => this.journal.sharedSessions?.conversationOf(sessionId)))
    const conversation = key && (await this.conversation(key))
    // A subagent's session, and one from before a reset, are stored under the conversation too.
    return conversation?.binding?.sessionId === sessionId ? conversation : undefined
  }

  submit(submission: Submission): Promise<Acceptance> {
    return this.#whileRunning(() => this.#intake.submit(submission))
  }

  answer(answer: Answer): Promise<Acceptance> {
    return this.#whileRunning(() => this.#intake.answer(answer))
  }

  original(caller: Caller, message: Message): Promise<Task | undefined> {
    return this.#whileRunning(() => this.#intake.original(caller, message))
  }

  cancel({ id: taskId, conversationKey }: Pick<Task, 'id' | 'conversationKey'>, by: Party): Promise<Task> {
    return this.#whileRunning(async () => {
      await this.#supervisor.conversations.ask(conversationKey, { type: 'cancel', taskId, by })
      const task = await this.journal.tasks.get(taskId)
      if (!task) throw taskNotFound()
      if (task.state !== 'canceled') throw wrongState(task.state)
      return task
    })
  }

  /** Binds a conversation to a session that already has history. `false`: it has a binding, which stays. */
  importBinding(conversationKey: ConversationKey, binding: Binding): Promise<boolean> {
    return this.#whileRunning(async () => {
      const facts = await this.#supervisor.conversations.ask(conversationKey, { type: 'import', binding })
      return facts.length > 0
    })
  }

  /** Gives a conversation with no open task a new, empty session: the one way in which it forgets. */
  reset(
    conversationKey: ConversationKey,
    placement: Omit<Binding, 'sessionId'>,
    by: Party,
  ): Promise<Binding> {
    return this.#whileRunning(async () => {
      const binding = { ...placement, sessionId: newSessionId(this.#services.clock.now()) }
      await this.#supervisor.conversations.ask(conversationKey, { type: 'reset', binding, by })
      return binding
    })
  }

  /** Cancels a conversation's open tasks and removes all that it holds. Once begun, that is finished even after a rejection. */
  erase(
    conversationKey: ConversationKey,
    order: Omit<Extract<Request, { type: 'erase' }>, 'type'>,
  ): Promise<void> {
    return this.#whileRunning(async () => {
      await this.#supervisor.conversations.ask(conversationKey, { type: 'erase', ...order })
    })
  }

  /** Removes the directory that a confined caller's conversations share, on every running replica. */
  removeDirectoryOf(caller: Caller): Promise<void> {
    return this.#whileRunning(() => this.#services.removals.removeDirectoryOf(caller))
  }

  follow(task: Task, signal?: AbortSignal, keep?: (task: Task) => Task): AsyncGenerator<TaskUpdate, void> {
    // A stopping node may have interrupted its followers already, so a new one reads the journal, and
    // fails if it is closed.
    const isCurrent = () =>
      this.#supervisor.state === 'running' &&
      this.#supervisor.conversations.find(task.conversationKey)?.isAt(task.seq) === true
    return follow(this.#services, task, isCurrent, signal, keep)
  }

  async settled(task: Task, signal?: AbortSignal, keep?: (task: Task) => Task): Promise<Task> {
    if (task.state === 'input-required') return task
    let latest = task
    for await (const update of this.follow(task, signal, keep)) {
      latest = update.task
      if (latest.state === 'input-required') break
    }
    return latest
  }

  async #query<Result>(read: (journal: Journal) => Promise<Result>): Promise<Result> {
    try {
      return await read(this.journal)
    } catch (error) {
      throw unavailable(error)
    }
  }

  async #whileRunning<Result>(command: () => Promise<Result>): Promise<Result> {
    const { refusal } = this.#supervisor
    if (refusal) throw refusal
    try {
      return await command()
    } catch (error) {
      throw unavailable(error)
    }
  }
}
